// Package keyring keeps the keys that sign permit tokens, in a file in the data folder. It is the
// server's side: a receiver needs only package permit.
package keyring

import (
	"bytes"
	"crypto"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/assent-pdp/assent/pdp/internal/atomicfile"
)

// FileName is the keys' file in the data folder.
const FileName = "permit-keys.json"

// Key is one key. The file lists them newest first, and only the first keeps its private half.
type Key struct {
	JWK       jose.JSONWebKey `json:"jwk"`
	CreatedAt time.Time       `json:"created_at"`
	// RetiredAt is when it stopped signing; zero for the one that signs.
	RetiredAt time.Time `json:"retired_at,omitzero"`
	// RevokesEarlier marks a key that Revoke made, so that a server can tell a revocation from a stale file.
	RevokesEarlier bool `json:"revokes_earlier,omitzero"`
}

type file struct {
	Keys []Key `json:"keys"`
}

// List gives the public halves of a data folder's keys, newest first.
func List(dataDir string) ([]Key, error) {
	path := filepath.Join(dataDir, FileName)
	text, err := read(path)
	if err != nil {
		return nil, err
	}
	keys, err := parse(path, text)
	if err != nil {
		return nil, err
	}
	keys[0].JWK = keys[0].JWK.Public()
	return keys, nil
}

// Rotate makes a new key sign, and gives its id. Permits that are live stay valid.
func Rotate(dataDir string, now time.Time) (id string, err error) {
	err = atomicfile.UpdatePrivate(filepath.Join(dataDir, FileName), func() (content []byte, _ error) {
		older, err := List(dataDir)
		if err == nil {
			older[0].RetiredAt = now.UTC().Truncate(time.Second)
		} else if !errors.Is(err, os.ErrNotExist) {
			return nil, err
		}
		id, content, err = withNewKey(Key{CreatedAt: now}, older)
		return content, err
	})
	return id, err
}

// Revoke replaces all keys with a new one, and returns its id. Earlier permits no longer pass a check.
func Revoke(dataDir string, now time.Time) (id string, err error) {
	err = atomicfile.UpdatePrivate(filepath.Join(dataDir, FileName), func() (content []byte, err error) {
		id, content, err = withNewKey(Key{CreatedAt: now, RevokesEarlier: true}, nil)
		return content, err
	})
	return id, err
}

// create makes the first key if there is none.
func create(dataDir string, now time.Time) error {
	return atomicfile.EnsurePrivate(filepath.Join(dataDir, FileName), func() ([]byte, error) {
		_, content, err := withNewKey(Key{CreatedAt: now}, nil)
		return content, err
	})
}

// withNewKey returns the file's content with a new key ahead of the older ones. The key is random, so it cannot be
// derived from a stolen one.
func withNewKey(key Key, older []Key) (id string, content []byte, _ error) {
	_, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return "", nil, err
	}
	key.JWK = jose.JSONWebKey{Key: private, Algorithm: string(jose.EdDSA), Use: "sig"}
	key.CreatedAt = key.CreatedAt.UTC().Truncate(time.Second)
	thumbprint, err := key.JWK.Thumbprint(crypto.SHA256)
	if err != nil {
		return "", nil, err
	}
	key.JWK.KeyID = base64.RawURLEncoding.EncodeToString(thumbprint)
	text, err := json.MarshalIndent(file{Keys: append([]Key{key}, older...)}, "", "  ")
	return key.JWK.KeyID, append(text, '\n'), err
}

func read(path string) ([]byte, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("%w: `assent key rotate` makes a key", err)
	}
	return text, err
}

// parse quotes nothing in its error, as the text holds a private key.
func parse(path string, text []byte) ([]Key, error) {
	var f file
	valid := json.Unmarshal(text, &f) == nil && len(f.Keys) > 0
	for i, key := range f.Keys {
		_, public := key.JWK.Key.(ed25519.PublicKey)
		private, _ := key.JWK.Key.(ed25519.PrivateKey)
		signs := private != nil && bytes.Equal(private, ed25519.NewKeyFromSeed(private.Seed()))
		valid = valid && key.JWK.KeyID != "" && (i == 0 && signs || i > 0 && public)
	}
	if !valid {
		return nil, fmt.Errorf("%s is damaged: restore it, or replace it with `assent key rotate --revoke`", path)
	}
	return f.Keys, nil
}
