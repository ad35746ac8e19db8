package ledger

import (
	"slices"

	ledgerv2 "github.com/assent-pdp/assent/gen/assent/ledger/v2"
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
	// stored, if set, gives the form in which a record is logged.
	stored func(*R) *R

	records map[string]*R // by name; nil for one that is known not to exist
	changed []string
}

func newTable[R any, M message[R]](tx *Tx, keyOf func(string) string) *table[R, M] {
	t := &table[R, M]{tx: tx, keyOf: keyOf, records: map[string]*R{}}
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
	record, known := t.records[name]
	if known || t.tx.err != nil {
		return record
	}
	if key := t.keyOf(name); key != "" {
		record, t.tx.err = t.load(key)
	}
	t.records[name] = record
	return record
}

func (t *table[R, M]) Put(name string, record *R) {
	t.records[name], t.tx.changed = record, true
	if !slices.Contains(t.changed, name) {
		t.changed = append(t.changed, name)
	}
}

func (t *table[R, M]) stageChanges() {
	for _, name := range t.changed {
		record := t.records[name]
		if t.stored != nil {
			record = t.stored(record)
		}
		t.tx.stage(t.keyOf(name), M(record))
	}
	t.changed = t.changed[:0]
}

func (t *table[R, M]) reset() {
	if len(t.records) > 64 { // clearing a map costs as much as it has ever held
		t.records = map[string]*R{}
	}
	clear(t.records)
	t.changed = t.changed[:0]
}

// budgetCache keeps budgets between commands. Sliding a window changes a budget without logging it, and a call that is
// over its budget would otherwise repeat that work each time.
type budgetCache map[string]cachedBudget

type cachedBudget struct {
	entry  int64 // it holds for as long as this is the last entry to write the budget
	budget *ledgerv2.Budget
}

const maxCachedBudgets = 10_000

func (tx *Tx) loadBudget(key string) (*ledgerv2.Budget, error) {
	index, err := tx.find(key)
	if cached, ok := tx.budgets[key]; err != nil || ok && cached.entry == index {
		return cached.budget, err
	}
	value, found, err := tx.valueAt(key, index)
	if !found {
		return nil, err
	}
	budget, err := decode[ledgerv2.Budget](value)
	if len(tx.budgets) == maxCachedBudgets {
		clear(tx.budgets)
	}
	if err == nil {
		tx.budgets[key] = cachedBudget{index, budget}
	}
	return budget, err
}

// charges is an approval.Charges.
type charges struct{ tx *Tx }

func (c charges) Add(charge *ledgerv2.Charge) { c.tx.stage(string(rune(kindCharge)), charge) }

func (c charges) Scan(budget string, from, to int64, use func(string)) int64 {
	next, err := c.tx.scanCharges(budget, from, to, use)
	c.tx.fail(err)
	return next
}
