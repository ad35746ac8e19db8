package ledger

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/assent-pdp/assent/pdp/internal/approval"
)

// stagedTable is what a Tx needs of its tables.
type stagedTable interface {
	stageChanges() // adds the records that were put to those that the next entry will hold
	reset()        // forgets one command's records
}

// table is an approval.Table. It holds the records that one command has read or put.
type table[R any, M message[R]] struct {
	tx *Tx
	// keyOf gives a record's stored key, or nothing if there can be no such record.
	keyOf func(name string) string
	load  func(key string) (*R, error)
	// loaded, if set, completes each record that is read.
	loaded func(record *R)
	// stored, if set, is shown each record that is about to be logged, and gives the form to log.
	stored func(key string, record *R) *R

	records map[string]heldRecord[R] // by name
	changed []string
}

type heldRecord[R any] struct {
	key    string
	record *R   // nil for one that is known not to exist
	inPart bool // it has been decoded only in part
}

func newTable[R any, M message[R]](tx *Tx, keyOf func(string) string) *table[R, M] {
	t := &table[R, M]{tx: tx, keyOf: keyOf, records: map[string]heldRecord[R]{}}
	t.load = func(key string) (*R, error) { return lookUp[R, M](&tx.view, key) }
	tx.tables = append(tx.tables, t)
	return t
}

// named is for records whose names are hashes already.
func named(k kind) func(string) string { return func(name string) string { return keyOf(k, name) } }

func hashed(k kind) func(string) string {
	return func(name string) string { return keyOf(k, approval.HashKey(name)) }
}

func (t *table[R, M]) Get(name string) *R {
	held, known := t.records[name]
	if held.inPart {
		t.complete(held)
		t.records[name] = heldRecord[R]{key: held.key, record: held.record}
	}
	if known || t.tx.err != nil {
		return held.record
	}
	held.key = t.keyOf(name)
	if held.key != "" {
		held.record, t.tx.err = t.load(held.key)
	}
	if held.record != nil && t.loaded != nil {
		t.loaded(held.record)
	}
	t.records[name] = held
	return held.record
}

// complete fills a record in place, so that all who hold it see what is then done to it.
func (t *table[R, M]) complete(held heldRecord[R]) {
	whole, err := t.load(held.key)
	t.tx.fail(err)
	proto.Reset(M(held.record))
	proto.Merge(M(held.record), M(whole))
}

func (t *table[R, M]) Put(name string, record *R) {
	held, known := t.records[name]
	if !known {
		held.key = t.keyOf(name)
	}
	if held.inPart {
		panic("a record that was read in part has been put")
	}
	t.records[name], t.tx.changed = heldRecord[R]{key: held.key, record: record}, true
	if !slices.Contains(t.changed, name) {
		t.changed = append(t.changed, name)
	}
}

func (t *table[R, M]) stageChanges() {
	for _, name := range t.changed {
		held := t.records[name]
		if t.stored != nil {
			held.record = t.stored(held.key, held.record)
		}
		t.tx.stage(held.key, M(held.record))
	}
	t.changed = t.changed[:0]
}

func (t *table[R, M]) reset() {
	t.records, t.changed = emptied(t.records), t.changed[:0]
}

func emptied[V any](m map[string]V) map[string]V {
	if len(m) > 64 { // clearing a map costs as much as it has ever held
		return map[string]V{}
	}
	clear(m)
	return m
}
