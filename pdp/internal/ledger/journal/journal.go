// Package journal makes scattered writes cheap. In a B-tree, each row with a random key costs a whole
// page at every commit. Here a commit writes all such rows as one record of a journal, in the same
// transaction, so they are as durable as before. They are read from memory until they are folded into
// their tables, in order of key and many to a page.
//
// The journal is the truth and memory only a copy of it: any process can open the store at any time.
package journal

import (
	"context"
	"encoding/binary"
	"errors"
	"time"

	"github.com/assent-pdp/assent/pdp/internal/ledger"
)

// Table is the underlying store's table for the journal.
const Table ledger.Table = "journal"

// scattered lists the tables that go through the journal. Records name them by place, so add only to the end.
var scattered = [...]ledger.Table{ledger.Requests, ledger.Pointers, ledger.Budgets, ledger.Charges, ledger.Activity}

// Store is a ledger.Store over another.
type Store struct {
	reader
	base   ledger.Store
	writer *writer
}

// Over gives a store that holds about that many bytes of rows in memory before it folds any.
func Over(base ledger.Store, holdBytes int) *Store {
	held := &held{}
	return &Store{
		reader: reader{Reader: base, held: held},
		base:   base,
		writer: &writer{Writer: base.Writer(), held: held, holdBytes: holdBytes},
	}
}

// Writer implements ledger.Store.
func (s *Store) Writer() ledger.Writer { return s.writer }

// Shared implements ledger.Store.
func (s *Store) Shared() bool { return s.base.Shared() }

// Listen implements ledger.Store.
func (s *Store) Listen(ctx context.Context, hint func()) { s.base.Listen(ctx, hint) }

// Close implements ledger.Store.
func (s *Store) Close() error { return s.base.Close() }

// Snapshot implements ledger.Store.
func (s *Store) Snapshot(ctx context.Context, read func(ledger.Reader) error) error {
	return s.base.Snapshot(ctx, func(base ledger.Reader) error { return read(reader{Reader: base, held: &held{}}) })
}

var errDamaged = errors.New("the journal is damaged")

func recordKey(n uint64) string { return string(binary.BigEndian.AppendUint64(nil, n)) }

// reader serves any goroutine.
type reader struct {
	ledger.Reader
	held *held
}

func (r reader) Head(ctx context.Context) ([]byte, time.Time, error) {
	j, now, err := readJournal(ctx, r.Reader.Head)
	return j.GetHead(), now, err
}

func (r reader) Get(ctx context.Context, table ledger.Table, keys []string) ([]ledger.Row, error) {
	layers, err := r.layers(ctx, table)
	if err != nil {
		return nil, err
	}
	return get(ctx, r.Reader, table, keys, layers)
}

func (r reader) Scan(ctx context.Context, table ledger.Table, from, to string, limit int) ([]ledger.Row, error) {
	layers, err := r.layers(ctx, table)
	if err != nil {
		return nil, err
	}
	return scan(ctx, r.Reader, table, from, to, limit, layers)
}

func (r reader) layers(ctx context.Context, table ledger.Table) ([]layer, error) {
	i, isScattered := placeOf(table)
	if !isScattered {
		return nil, nil
	}
	_, _, err := r.held.catchUp(ctx, r.Reader, r.Reader.Head)
	return []layer{{&r.held.RWMutex, &r.held.tables[i]}}, err
}
