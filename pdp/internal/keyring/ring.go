package keyring

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/assent-pdp/assent/pdp/permit"
)

// clockSkew is allowed between the machine that retires a key and those that signed with it.
const clockSkew = time.Minute

// Ring signs tokens and gives the keys that check them. It is safe for concurrent use.
//
// It reads the file at each use, which costs less than a signature. With a file watcher's delay, one replica could
// sign with a key that another does not publish yet, or publish a revoked one.
type Ring struct {
	path, issuer string
	last         atomic.Pointer[loaded]
	revoked      atomic.Pointer[[]string] // key ids, as the ledger has them
}

type loaded struct {
	text   []byte
	keys   []Key
	signer jose.Signer
}

// Open opens a data folder's keys, and makes the first if there is none.
func Open(dataDir, issuer string) (*Ring, error) {
	if err := create(dataDir, time.Now()); err != nil {
		return nil, err
	}
	r := &Ring{path: filepath.Join(dataDir, FileName), issuer: issuer}
	if _, err := r.load(); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Ring) load() (*loaded, error) {
	text, err := read(r.path)
	if err != nil {
		return nil, err
	}
	if last := r.last.Load(); last != nil && bytes.Equal(last.text, text) {
		return last, nil
	}
	now := &loaded{text: text}
	if now.keys, err = parse(r.path, text); err != nil {
		return nil, err
	}
	key := jose.SigningKey{Algorithm: jose.EdDSA, Key: now.keys[0].JWK}
	if now.signer, err = jose.NewSigner(key, new(jose.SignerOptions).WithType(permit.Type)); err != nil {
		return nil, err
	}
	r.last.Store(now)
	return now, nil
}

// Sign gives the token for these claims, with the ring's issuer.
func (r *Ring) Sign(claims permit.Claims) (string, error) {
	current, err := r.loadForSigning()
	if err != nil {
		return "", err
	}
	claims.Issuer = r.issuer
	payload, err := json.Marshal(claims)
	if err != nil {
		return "", err
	}
	signed, err := current.signer.Sign(payload)
	if err != nil {
		return "", err
	}
	return signed.CompactSerialize()
}

// Published gives, as a JSON Web Key Set, the keys that may have signed a permit that is still live.
func (r *Ring) Published(now time.Time, permitTTL time.Duration) ([]byte, error) {
	current, err := r.load()
	if err != nil {
		return nil, err
	}
	set := jose.JSONWebKeySet{Keys: []jose.JSONWebKey{}}
	for i, key := range current.keys {
		// A time that is yet to come was written by a wrong clock, and must not keep the key published until then.
		retiredFor := now.Sub(key.RetiredAt)
		inUse := i == 0 || retiredFor >= -clockSkew && retiredFor < permitTTL+clockSkew
		if inUse && !r.isRevoked(key) {
			set.Keys = append(set.Keys, key.JWK.Public())
		}
	}
	return json.Marshal(set)
}
