package ledger

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"
)

// message is a pointer to a protobuf message of type R.
type message[R any] interface {
	*R
	proto.Message
}

func decode[R any, M message[R]](b []byte) (*R, error) {
	record := new(R)
	if err := proto.Unmarshal(b, M(record)); err != nil {
		return nil, fmt.Errorf("a stored %T is damaged: %w", record, err)
	}
	return record, nil
}

// read fetches one committed record, or nil.
func read[R any, M message[R]](ctx context.Context, store Reader, name Table, key string) (*R, error) {
	rows, err := store.Get(ctx, name, []string{key})
	if err != nil {
		return nil, unavailable(err)
	}
	if len(rows) == 0 {
		return nil, nil
	}
	return decode[R, M](rows[0].Record)
}

type cache interface {
	flush()  // write what has changed
	trim()   // drop what is not worth keeping; nothing is unwritten
	forget() // drop everything
}

// table is an approval.Table that reads and writes the store in bulk.
type table[R any, M message[R]] struct {
	tx   *Tx
	name Table
	keep int

	records  map[string]*R // nil for one that is known not to exist
	dirty    map[string]struct{}
	expected []string

	// listings gives the keys under which a record is listed, and listed those that the store has now.
	listings func(*R) []string
	listed   map[string][]string
}

func newTable[R any, M message[R]](tx *Tx, name Table, keep int) *table[R, M] {
	t := &table[R, M]{
		tx:      tx,
		name:    name,
		keep:    keep,
		records: map[string]*R{},
		dirty:   map[string]struct{}{},
		listed:  map[string][]string{},
	}
	tx.tables = append(tx.tables, t)
	return t
}

func (t *table[R, M]) Expect(key string) {
	if _, known := t.records[key]; !known && key != "" {
		t.expected = append(t.expected, key)
	}
}

func (t *table[R, M]) Get(key string) *R {
	if record, known := t.records[key]; known {
		return record
	}
	wanted := slices.DeleteFunc(append(t.expected, key), func(key string) bool {
		_, known := t.records[key]
		if !known {
			t.records[key] = nil
		}
		return known
	})
	for _, row := range must(t.tx.writer.Get(t.tx.ctx, t.name, wanted)) {
		record := must(decode[R, M](row.Record))
		t.records[row.Key], t.tx.loaded = record, t.tx.loaded+len(row.Record)
		if t.listings != nil {
			t.listed[row.Key] = t.listings(record)
		}
	}
	t.expected = wanted[:0]
	return t.records[key]
}

func (t *table[R, M]) Put(key string, record *R) {
	t.tx.change()
	t.records[key], t.dirty[key] = record, struct{}{}
}

func (t *table[R, M]) Scan(from, to string) iter.Seq2[string, *R] {
	return func(yield func(string, *R) bool) {
		t.flush()
		for page := 4; ; page = min(4*page, 4096) { // most scans want only the first row or two
			rows := must(t.tx.writer.Scan(t.tx.ctx, t.name, from, to, page))
			for _, row := range rows {
				if !yield(row.Key, must(decode[R, M](row.Record))) {
					return
				}
			}
			if len(rows) < page {
				return
			}
			from = rows[page-1].Key + "\x00"
		}
	}
}

func (t *table[R, M]) flush() {
	if len(t.dirty) == 0 {
		return
	}
	rows := make([]Row, 0, len(t.dirty))
	var listings []Row
	for _, key := range slices.Sorted(maps.Keys(t.dirty)) {
		row := Row{Key: key}
		if record := t.records[key]; record != nil {
			row.Record = must(proto.Marshal(M(record)))
		}
		rows = append(rows, row)
		if t.listings != nil {
			listings = t.relist(listings, key)
		}
	}
	check(t.tx.writer.Put(t.tx.ctx, t.name, rows))
	check(t.tx.writer.Put(t.tx.ctx, Listings, listings))
	clear(t.dirty)
}

func (t *table[R, M]) relist(rows []Row, key string) []Row {
	before, after := t.listed[key], t.listings(t.records[key])
	t.listed[key] = after
	for _, listing := range before {
		if !slices.Contains(after, listing) {
			rows = append(rows, Row{Key: listing})
		}
	}
	for _, listing := range after {
		if !slices.Contains(before, listing) {
			rows = append(rows, Row{Key: listing, Record: []byte{}})
		}
	}
	return rows
}

func (t *table[R, M]) trim() {
	t.expected = t.expected[:0]
	if len(t.records) > t.keep {
		t.forget()
	}
}

func (t *table[R, M]) forget() {
	clear(t.records)
	clear(t.dirty)
	clear(t.listed)
	t.expected = t.expected[:0]
}

// scanAll passes the committed rows whose keys are in [from, to) to use, a page at a time.
func scanAll(ctx context.Context, store Reader, name Table, from, to string, use func([]Row) error) error {
	page := 1024
	if name == Policies || name == Reviews { // each can be many megabytes
		page = 8
	}
	for {
		rows, err := store.Scan(ctx, name, from, to, page)
		if err != nil {
			return unavailable(err)
		}
		if len(rows) == 0 {
			return nil
		}
		if err := use(rows); err != nil || len(rows) < page {
			return err
		}
		from = rows[len(rows)-1].Key + "\x00"
	}
}
