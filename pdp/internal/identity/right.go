package identity

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
)

// Right is a hash of one thing that the file says of a principal: that they exist, or have a role, a group or a
// credential. The ledger records a removal as the rights that it took away.
type Right = string

// The kinds of right. They are hashed into stored rights, so they cannot change.
const (
	kindID          = "id"
	kindRole        = "role"
	kindGroup       = "group"
	kindToken       = "token"
	kindCertificate = "certificate"
)

func (p *Principal) right(kind, value string) Right { return hashOfLines(p.ID, kind, value) }

func hashOfLines(lines ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(lines, "\n")))
	return hex.EncodeToString(sum[:16])
}

// standing gives the rights that are not credentials.
func (p *Principal) standing() []Right {
	rights := []Right{p.right(kindID, "")}
	for _, role := range p.Roles {
		rights = append(rights, p.right(kindRole, string(role)))
	}
	for _, group := range p.Groups {
		rights = append(rights, p.right(kindGroup, group))
	}
	return slices.Clip(rights)
}

func (e *Entry) credentials() (rights []Right) {
	for _, hash := range e.Tokens {
		rights = append(rights, e.right(kindToken, hash.String()))
	}
	for _, name := range e.Certificates {
		rights = append(rights, e.right(kindCertificate, name))
	}
	return rights
}

// Removed holds the rights that the ledger has as removed, each with the revision that removed it.
type Removed map[Right]int64

func (r Removed) has(right Right) bool { return r[right] > 0 }

// Touches reports whether a caller has lost their credential, a role or a group since they were authenticated.
func (r Removed) Touches(p *Principal) bool { return slices.ContainsFunc(p.rights, r.has) }

// Remaining gives what is left of a caller, or nil if they or their credential have been removed.
func (r Removed) Remaining(p *Principal) *Principal {
	standing := p.standing()
	lostCredential := func(right Right) bool { return r.has(right) && !slices.Contains(standing, right) }
	if slices.ContainsFunc(p.rights, lostCredential) {
		return nil
	}
	left, _ := r.strip(&Entry{Principal: *p})
	if left == nil {
		return nil
	}
	return &left.Principal
}

// strip gives an entry without its removed rights, or nil if no role is left. It names what it left out, in words that
// an auditor may read.
func (r Removed) strip(e *Entry) (_ *Entry, stripped []string) {
	if r.has(e.right(kindID, "")) {
		return nil, []string{e.ID}
	}
	keeps := func(kind, value, name string) bool {
		if r.has(e.right(kind, value)) {
			stripped = append(stripped, fmt.Sprintf("%s of %s", name, e.ID))
			return false
		}
		return true
	}
	left := &Entry{
		Principal: Principal{
			ID: e.ID,
			Roles: filter(e.Roles,
				func(role Role) bool { return keeps(kindRole, string(role), "the role "+string(role)) }),
			Groups: filter(e.Groups, func(group string) bool { return keeps(kindGroup, group, "the group "+group) }),
		},
		Tokens: filter(e.Tokens, func(hash Hash) bool { return keeps(kindToken, hash.String(), "a token") }),
		Certificates: filter(e.Certificates,
			func(name string) bool { return keeps(kindCertificate, name, "a certificate") }),
	}
	if len(left.Roles) == 0 {
		return nil, stripped
	}
	return left, stripped
}

func filter[T any](items []T, keep func(T) bool) (kept []T) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return slices.Clip(kept)
}

func newIndex(file *Snapshot, removed Removed) *index {
	x := &index{
		file:          file,
		byID:          map[string]*Principal{},
		byToken:       map[Hash]*Principal{},
		byCertificate: map[string]*Principal{},
	}
	for _, listed := range file.entries {
		entry, stripped := removed.strip(listed)
		if x.overruled = append(x.overruled, stripped...); entry == nil {
			continue
		}
		entry.rights = entry.standing()
		withCredential := func(kind, value string) *Principal {
			p := entry.Principal
			p.rights = append(p.rights, p.right(kind, value))
			return &p
		}
		x.entries, x.byID[entry.ID] = append(x.entries, entry), &entry.Principal
		for _, hash := range entry.Tokens {
			x.byToken[hash] = withCredential(kindToken, hash.String())
		}
		for _, name := range entry.Certificates {
			x.byCertificate[name] = withCredential(kindCertificate, name)
		}
	}
	return x
}

// SetRemoved takes rights away, whatever the file says. It replaces the earlier set.
func (d *Directory) SetRemoved(removed Removed) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.removed = removed
	d.current.Store(newIndex(d.current.Load().file, removed))
}

// Overruled says what the file lists although it has been removed. It is nil if there is nothing.
func (d *Directory) Overruled() error {
	const maxNamed = 10
	names := d.current.Load().overruled
	if len(names) == 0 {
		return nil
	}
	text := strings.Join(names[:min(len(names), maxNamed)], ", ")
	if len(names) > maxNamed {
		text += fmt.Sprintf(" and %d more", len(names)-maxNamed)
	}
	return fmt.Errorf("%s lists what has been removed, and the removal holds: %s. Bring the file up to date; "+
		"to give something back, take it out of the file and add it again while the server runs", d.path, text)
}
