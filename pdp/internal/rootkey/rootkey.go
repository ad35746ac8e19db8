// Package rootkey holds the one key that all servers of a ledger share. It signs the log's
// checkpoints, and keys for other purposes are derived from it.
package rootkey

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/mod/sumdb/note"

	"github.com/assent-pdp/assent/pdp/internal/atomicfile"
)

// FileName is the key's name in the data folder. It holds an Ed25519 key as PKCS #8 PEM.
const FileName = "ledger.key"

// Key is a ledger's root key.
type Key struct{ private ed25519.PrivateKey }

// Read reads a data folder's key.
func Read(dataDir string) (*Key, error) {
	file := filepath.Join(dataDir, FileName)
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	if block, _ := pem.Decode(text); block != nil {
		parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
		if private, ok := parsed.(ed25519.PrivateKey); ok {
			return &Key{private}, nil
		}
	}
	return nil, fmt.Errorf("%s is not an Ed25519 key in PEM: restore it from a backup", file)
}

// ReadOrCreate makes the key if there is none. Servers that start together get the same one.
func ReadOrCreate(dataDir string) (*Key, error) {
	if err := atomicfile.EnsurePrivate(filepath.Join(dataDir, FileName), generate); err != nil {
		return nil, err
	}
	return Read(dataDir)
}

func generate() ([]byte, error) {
	_, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	der, err := x509.MarshalPKCS8PrivateKey(private)
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), err
}

// Public is the key's public half.
func (k *Key) Public() ed25519.PublicKey { return k.private.Public().(ed25519.PublicKey) }

// Name names the key in signed notes.
func (k *Key) Name() string { return fmt.Sprintf("assent/%.8x", sha256.Sum256(k.Public())) }

// VerifierKey is the public half as signed notes write it.
func (k *Key) VerifierKey() string {
	key, _ := note.NewEd25519VerifierKey(k.Name(), k.Public()) // fails only for a key of another size
	return key
}

// SignNote signs lines of text.
func (k *Key) SignNote(text string) (string, error) {
	verifier, err := note.NewVerifier(k.VerifierKey())
	if err != nil {
		return "", err
	}
	signed, err := note.Sign(&note.Note{Text: text}, noteSigner{verifier, k.private})
	return string(signed), err
}

type noteSigner struct {
	note.Verifier
	private ed25519.PrivateKey
}

func (s noteSigner) Sign(message []byte) ([]byte, error) {
	return ed25519.Sign(s.private, message), nil
}

// Derive returns a 32-byte key for one purpose. It reveals neither the root key nor the key for another purpose.
func (k *Key) Derive(purpose string) []byte {
	derived, _ := hkdf.Key(sha256.New, k.private.Seed(), nil, "assent: "+purpose, 32) // fails only for other lengths
	return derived
}
