package identity

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"strings"
)

// TokenPrefix starts every token, so that people and secret scanners know one when they see it.
const TokenPrefix = "assent_"

const hashPrefix = "sha256:"

// Hash is all that is kept of a token. A token has 256 random bits, so a fast hash is enough.
type Hash [sha256.Size]byte

func newToken() string {
	var random [32]byte
	_, _ = rand.Read(random[:]) // never fails
	return TokenPrefix + base64.RawURLEncoding.EncodeToString(random[:])
}

// HashOf hashes a token.
func HashOf(token string) Hash {
	var buffer [64]byte // keeps the token off the heap
	return sha256.Sum256(append(buffer[:0], token...))
}

// String gives the hash as the principals file holds it.
func (h Hash) String() string {
	return hashPrefix + hex.EncodeToString(h[:])
}

// ID is the start of the hash, which names the token in lists.
func (h Hash) ID() string {
	return hex.EncodeToString(h[:6])
}

// parseHash never quotes the text, which may be a token that was pasted by mistake.
func parseHash(text string) (Hash, error) {
	digits, prefixed := strings.CutPrefix(text, hashPrefix)
	sum, err := hex.DecodeString(digits)
	if !prefixed || err != nil || len(sum) != sha256.Size {
		return Hash{}, errors.New("tokens lists hashes (sha256: and 64 hex digits), never tokens: " +
			"`assent token add` writes them")
	}
	if Hash(sum) == HashOf("") {
		return Hash{}, errors.New("this is the hash of an empty token: remove it")
	}
	return Hash(sum), nil
}
