package keyring

import (
	"context"
	"fmt"
	"slices"
	"time"

	ledgerv2 "github.com/assent-pdp/assent/gen/assent/ledger/v2"
	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/watch"
)

// SetRevoked withdraws keys by id, whatever the file says. It replaces the earlier set.
func (r *Ring) SetRevoked(ids []string) { r.revoked.Store(&ids) }

func (r *Ring) isRevoked(key Key) bool {
	ids := r.revoked.Load()
	return ids != nil && slices.Contains(*ids, key.JWK.KeyID)
}

func (r *Ring) loadForSigning() (*loaded, error) {
	current, err := r.load()
	if err == nil && r.isRevoked(current.keys[0]) {
		return nil, fmt.Errorf("the key in %s has been revoked: copy that file from a server that is up to date, "+
			"or make a key with `assent key rotate`", r.path)
	}
	return current, err
}

// Err says why the ring cannot sign, or gives nil.
func (r *Ring) Err() error {
	_, err := r.loadForSigning()
	return err
}

// Keys gives the file's keys, newest first, or none if it cannot be read. The caller must not change them.
func (r *Ring) Keys() []Key {
	if current, err := r.load(); err == nil {
		return current.keys
	}
	return nil
}

// Watch calls changed whenever the file may have changed, until ctx ends.
func (r *Ring) Watch(ctx context.Context, changed func()) error {
	return watch.Paths(ctx, func() error { changed(); return nil }, r.path)
}

// Record adds a file's keys to those that the ledger knows. It gives the change, or nil if it knew them all.
func Record(ledger *ledgerv2.PermitKeys, file []Key, now time.Time) *assentv1.KeysChanged {
	// A key that no server saw before a revocation is revoked too. Only its time shows that, unless it follows the
	// revoking key in one file. A revocation that is dated in the future says nothing.
	revokedAt := time.UnixMicro(ledger.GetRevokedAt())
	followsRevocation := false
	change := &assentv1.KeysChanged{}
	for _, key := range slices.Backward(file) {
		id := key.JWK.KeyID
		switch {
		case slices.Contains(ledger.GetValid(), id) || slices.Contains(ledger.GetRevoked(), id):
		case !followsRevocation && key.CreatedAt.Before(revokedAt) && !revokedAt.After(now):
			change.Revoked = append(change.Revoked, id)
		case key.RevokesEarlier:
			change.Added, change.Revoked = []string{id}, append(change.Revoked, ledger.GetValid()...)
			ledger.Valid, ledger.RevokingKey, ledger.RevokedAt = []string{id}, id, key.CreatedAt.UnixMicro()
		default:
			change.Added, ledger.Valid = slices.Insert(change.Added, 0, id), append(ledger.Valid, id)
		}
		followsRevocation = followsRevocation || id == ledger.GetRevokingKey()
	}
	if len(change.GetAdded())+len(change.GetRevoked()) == 0 {
		return nil
	}
	ledger.Revoked = append(ledger.Revoked, change.GetRevoked()...)
	return change
}
