package ledger

import (
	"context"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	ledgerv2 "github.com/assent-pdp/assent/gen/assent/ledger/v2"
	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/approval"
)

// newGrantTable makes a table whose records are cached as they are stored.
func newGrantTable[R any, M message[R]](tx *Tx, k kind, decode func([]byte) (*R, error)) *table[R, M] {
	t := newTable[R, M](tx, hashed(k))
	t.load = func(key string) (*R, error) {
		encoded, found, err := tx.loadGrantRecord(key)
		if !found {
			return nil, err
		}
		return decode(encoded)
	}
	return t
}

// A grant's pointer and its count are read at each use. So these have a short cut for a record that holds its first
// field and nothing else.

func decodeGrantPointer(encoded []byte) (*ledgerv2.Pointer, error) {
	rest := fields{b: encoded}
	tag, id := rest.number(), rest.bytes()
	if tag != protowire.EncodeTag(1, protowire.BytesType) || rest.broken || len(rest.b) > 0 {
		return decode[ledgerv2.Pointer](encoded)
	}
	return &ledgerv2.Pointer{Id: string(id)}, nil
}

func decodeCount(encoded []byte) (*ledgerv2.Count, error) {
	if len(encoded) == 0 {
		return &ledgerv2.Count{}, nil
	}
	rest := fields{b: encoded}
	tag, uses := rest.number(), rest.number()
	if tag != protowire.EncodeTag(1, protowire.VarintType) || rest.broken || len(rest.b) > 0 {
		return decode[ledgerv2.Count](encoded)
	}
	return &ledgerv2.Count{Uses: int64(uses)}, nil
}

func (tx *Tx) loadGrantRecord(key string) (encoded []byte, found bool, _ error) {
	record, found, err := tx.caches.grants.load(&tx.view, key, func(index int64) (cached[struct{}], error) {
		value, _, err := tx.valueAt(key, index)
		return cached[struct{}]{encoded: value}, err
	})
	return record.encoded, found, err
}

// grants is an approval.Grants.
type grants struct {
	*table[ledgerv2.Grant, *ledgerv2.Grant]
}

func (t grants) InBrief(id string) *ledgerv2.Grant {
	if held, known := t.records[id]; known || t.tx.err != nil {
		return held.record
	}
	held := heldRecord[ledgerv2.Grant]{key: t.keyOf(id)}
	encoded, found, err := t.tx.loadGrantRecord(held.key)
	if found {
		held.inPart = true
		if held.record, err = approval.ParseGrantInBrief(encoded); err != nil {
			err = damagedLog("a stored grant cannot be read: %v", err)
		}
	}
	t.records[id], t.tx.err = held, err
	return held.record
}

func (tx *Tx) cacheGrants(e *Entry) {
	for key, value := range e.allRecords() {
		if k := key[0]; k == kindGrant || k == kindGrantPointer || k == kindGrantUses {
			tx.caches.grants.put(cacheKey(key), cached[struct{}]{encoded: value}, e.Index)
		}
	}
}

// eachGrant passes use the grants that the entry wrote.
func (e *Entry) eachGrant(use func(*approval.Grant)) error {
	return eachRecord(e, kindGrant, func(record *ledgerv2.Grant) { use(&approval.Grant{Grant: record}) })
}

func grantRow(g *approval.Grant) GrantRow {
	shown := g.Shown
	if !g.Live() {
		return GrantRow{ID: shown.GetId()}
	}
	return GrantRow{
		ID:        shown.GetId(),
		ReviewID:  shown.GetReviewId(),
		Runner:    column(shown.GetRunner()),
		Actor:     column(shown.GetActor()),
		Requester: column(shown.GetRequester()),
		Session:   column(shown.GetSession()),
		Tools:     column(strings.Join(shown.GetTools(), ", ")),
		Key:       column(shown.GetRequirement().GetGrant().GetKey()),
		MaxUses:   int64(shown.GetMaxUses()),
		DueAt:     g.Due(),
	}
}

// grantsAtOnce keeps short each command that reads grants, so that calls are served between them.
const grantsAtOnce = 64

// LiveGrants passes use the live grants, soonest to expire first, until it returns false. It starts at a place that an
// earlier call gave as next, which is empty after the last grant. It commits the endings of any that have lapsed.
func (l *Ledger) LiveGrants(ctx context.Context, from string, use func(*assentv1.Grant) bool) (next string, _ error) {
	for start := parseToken(from); ; {
		rows, err := l.store.Grants(ctx, start, grantsAtOnce+1)
		if err != nil {
			return "", unavailable(err)
		}
		grants, err := l.readGrants(ctx, rows[:min(len(rows), grantsAtOnce)])
		if err != nil {
			return "", err
		}
		for i, grant := range grants {
			if grant.GetEnding() == nil && !use(grant) && i+1 < len(rows) {
				return rows[i+1].listing().token(), nil
			}
		}
		if len(rows) <= grantsAtOnce {
			return "", nil
		}
		start = rows[grantsAtOnce].listing()
	}
}

func (r GrantRow) listing() Listing { return Listing{Position: r.DueAt, ID: r.ID} }

func (l *Ledger) readGrants(ctx context.Context, rows []GrantRow) ([]*assentv1.Grant, error) {
	if len(rows) == 0 {
		return nil, l.Behind()
	}
	grants := make([]*assentv1.Grant, len(rows))
	err := l.Do(ctx, Command{Lane: ForEndings, DeferLog: true, Apply: func(tx *Tx) error {
		for i, row := range rows {
			grants[i] = tx.Grant(row.ID)
			if grants[i] == nil {
				return damagedIndex("grant %s has no entry", row.ID)
			}
		}
		return nil
	}})
	if err != nil {
		return nil, err
	}
	return grants, nil
}

// sweepGrants commits the endings of the grants whose time is up.
func (l *Ledger) sweepGrants(ctx context.Context) error {
	now := l.moment()
	first, err := l.store.Grants(ctx, parseToken(""), 1)
	if err != nil {
		return unavailable(err)
	}
	if len(first) == 0 || first[0].DueAt > now.Now.UnixMicro()+now.Clock.GetSetBack() {
		return nil
	}
	_, err = l.LiveGrants(ctx, "", func(*assentv1.Grant) bool { return false })
	return err
}
