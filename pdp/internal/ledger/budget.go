package ledger

import ledgerv2 "github.com/assent-pdp/assent/gen/assent/ledger/v2"

// budgetCache keeps budgets between commands. That spares each charge a search of the index, and keeps the work of
// sliding a window, which a call that is over its budget does not log.
type budgetCache struct {
	byKey map[string]cachedBudget
	// gaps counts the times that this server has missed entries, any of which may have changed a budget.
	gaps int
}

type cachedBudget struct {
	budget *ledgerv2.Budget
	entry  int64 // the last to write it
	gaps   int   // when that was last known
}

const maxCachedBudgets = 20_000

func (c *budgetCache) put(key string, budget *ledgerv2.Budget, entry int64) {
	if _, known := c.byKey[key]; !known && len(c.byKey) == maxCachedBudgets {
		for random := range c.byKey {
			delete(c.byKey, random)
			break
		}
	}
	c.byKey[key] = cachedBudget{budget, entry, c.gaps}
}

// dropChangedBy is for an entry that another server wrote.
func (c *budgetCache) dropChangedBy(e *Entry) {
	for key := range e.allRecords() {
		if key[0] == kindBudget {
			delete(c.byKey, string(key))
		}
	}
}

func (c *budgetCache) clear() { clear(c.byKey) }

func (tx *Tx) loadBudget(key string) (*ledgerv2.Budget, error) {
	cached, known := tx.budgets.byKey[key]
	if known && cached.gaps == tx.budgets.gaps {
		return cached.budget, nil
	}
	index, err := tx.find(key)
	if err != nil {
		return nil, err
	}
	if !known || cached.entry != index {
		value, found, err := tx.valueAt(key, index)
		if !found {
			return nil, err
		}
		if cached.budget, err = decode[ledgerv2.Budget](value); err != nil {
			return nil, err
		}
	}
	tx.budgets.put(key, cached.budget, index)
	return cached.budget, nil
}

func (tx *Tx) storeBudget(key string, budget *ledgerv2.Budget) *ledgerv2.Budget {
	if _, willBeUndone := tx.writer.(readOnly); willBeUndone {
		delete(tx.budgets.byKey, key)
	} else {
		tx.budgets.put(key, budget, tx.nextIndex())
	}
	return budget
}

// charges is an approval.Charges.
type charges struct{ tx *Tx }

func (c charges) Add(charge *ledgerv2.Charge) { c.tx.stage(string(rune(kindCharge)), charge) }

func (c charges) Scan(budget string, from, to int64, use func(string)) int64 {
	next, err := c.tx.scanCharges(budget, from, to, use)
	c.tx.fail(err)
	return next
}
