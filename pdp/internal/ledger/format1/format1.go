// Package format1 reads a ledger of format 1, for its migration.
package format1

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	ledgerv1 "github.com/assent-pdp/assent/gen/assent/ledger/v1"
	"github.com/assent-pdp/assent/pdp/internal/approval"
)

// Table is a table of records by key.
type Table string

// The tables.
const (
	Requests    Table = "requests"
	Reviews     Table = "reviews"
	Listings    Table = "listings"
	Permits     Table = "permits"
	Pointers    Table = "pointers"
	Backlogs    Table = "backlogs"
	Budgets     Table = "budgets"
	Charges     Table = "charges"
	Policies    Table = "policies"
	Activations Table = "activations"
	Notes       Table = "notes"
	Activity    Table = "activity"
	// Journal exists only in SQLite. It holds the latest changes to the journaled tables.
	Journal Table = "journal"
)

// Tables lists all but the Journal.
var Tables = []Table{
	Requests, Reviews, Listings, Permits, Pointers, Backlogs, Budgets, Charges, Policies, Activations, Notes, Activity,
}

// The journal names tables by their places here.
var journaled = []Table{Requests, Pointers, Budgets, Charges, Activity}

// Row is one record.
type Row struct {
	Key    string
	Record []byte
}

// Entry is a row of the log.
type Entry struct {
	Index, Time int64
	Notable     bool
	// TraceBefore is one more than the index of the entry before it in its request's trace, or 0.
	TraceBefore int64
	// Hashes starts with the hash of the payload.
	Hashes  []byte
	Payload []byte // nil once erased
}

// Store reads the rows of one unchanging ledger.
type Store interface {
	Head(ctx context.Context) (record []byte, hasJournal bool, err error)
	// Entries gives the first few entries from an index on.
	Entries(ctx context.Context, from int64) ([]Entry, error)
	// Scan gives the first rows whose keys are in [from, to), in order.
	Scan(ctx context.Context, table Table, from, to string, limit int) ([]Row, error)
}

// Ledger is a Store with its journal applied.
type Ledger struct {
	Store
	// EncodedHead is an assent.ledger.v1.Head.
	EncodedHead []byte
	changes     map[Table]map[string][]byte // nil for a deleted row
}

var errJournal = errors.New("its journal is damaged")

// Open reads a Store's head and journal.
func Open(ctx context.Context, store Store) (*Ledger, error) {
	record, hasJournal, err := store.Head(ctx)
	l := &Ledger{Store: store, EncodedHead: record, changes: map[Table]map[string][]byte{}}
	if err != nil || !hasJournal {
		return l, err
	}
	journal := &ledgerv1.Journal{}
	if proto.Unmarshal(record, journal) != nil {
		return nil, errJournal
	}
	l.EncodedHead = journal.GetHead()
	for _, table := range journaled {
		l.changes[table] = map[string][]byte{}
	}
	for n := journal.GetFirst(); n < journal.GetNext(); n++ {
		changes, err := l.Get(ctx, Journal, string(binary.BigEndian.AppendUint64(nil, n)))
		if err != nil {
			return nil, err
		}
		if changes == nil || !l.apply(changes) {
			return nil, errJournal
		}
	}
	return l, nil
}

// apply reads one record of the journal. Each change is twice its table's place, plus one if it deletes; then its key
// and its record, each after its length.
func (l *Ledger) apply(b []byte) (ok bool) {
	for len(b) > 0 {
		place, deletes := int(b[0]/2), b[0]%2 == 1
		key, n := protowire.ConsumeString(b[1:])
		if n < 0 || place >= len(journaled) {
			return false
		}
		record, m := protowire.ConsumeBytes(b[1+n:])
		if m < 0 {
			return false
		}
		if deletes {
			record = nil
		}
		l.changes[journaled[place]][key], b = record, b[1+n+m:]
	}
	return true
}

// Get gives nil if there is no such record.
func (l *Ledger) Get(ctx context.Context, table Table, key string) ([]byte, error) {
	if record, changed := l.changes[table][key]; changed {
		return record, nil
	}
	rows, err := l.Scan(ctx, table, key, key+"\x00", 1)
	if len(rows) == 0 {
		return nil, err
	}
	return rows[0].Record, nil
}

// Each passes every row of a table to use, in no order. No query is open meanwhile.
func (l *Ledger) Each(ctx context.Context, table Table, use func(Row) error) error {
	atOnce, changes := 1024, l.changes[table]
	if table == Policies || table == Reviews { // each can be many megabytes
		atOnce = 8
	}
	for from := ""; ; {
		rows, err := l.Scan(ctx, table, from, approval.After(""), atOnce)
		if err != nil {
			return err
		}
		for _, row := range rows {
			if _, changed := changes[row.Key]; !changed {
				if err := use(row); err != nil {
					return fmt.Errorf("%s: %w", table, err)
				}
			}
			from = row.Key + "\x00"
		}
		if len(rows) < atOnce {
			break
		}
	}
	for _, key := range slices.Sorted(maps.Keys(changes)) {
		if record := changes[key]; record != nil {
			if err := use(Row{key, record}); err != nil {
				return fmt.Errorf("%s: %w", table, err)
			}
		}
	}
	return nil
}

// RequestName is the parts of a request's key. A request with no id has a random serial instead.
type RequestName struct{ ID, Serial, Runner, Actor string }

// ParseRequestKey reads the parts, each after its length.
func ParseRequestKey(key []byte) (name RequestName, _ error) {
	for _, part := range []*string{&name.ID, &name.Serial, &name.Runner, &name.Actor} {
		text, n := protowire.ConsumeString(key)
		if n < 0 {
			return name, errors.New("the key of a request is damaged")
		}
		*part, key = text, key[n:]
	}
	return name, nil
}

// ChargeKey is the key of what a permit took from a budget.
func ChargeKey(budget []byte, at int64, permitID string) string {
	return string(budget) + approval.Ordinal(at) + permitID
}

// ParseChargeKey undoes ChargeKey.
func ParseChargeKey(key string) (budget string, at int64, _ error) {
	const permitIDSize = len("prm_") + 32
	end := len(key) - 8 - permitIDSize
	if end < 0 {
		return "", 0, errors.New("the key of a charge is damaged")
	}
	return key[:end], approval.ParseOrdinal(key[end:]), nil
}
