package ledger

import ledgerv2 "github.com/assent-pdp/assent/gen/assent/ledger/v2"

// A cached budget also keeps the work of sliding its window, which a call that is over the budget does not log.
type cachedBudget = cached[ledgerv2.Budget]

// budgetSize is about how many bytes of memory one takes.
const budgetSize = 256

func (tx *Tx) loadBudget(key string) (*ledgerv2.Budget, error) {
	found, _, err := tx.caches.budgets.load(&tx.view, key, func(index int64) (cachedBudget, error) {
		budget, err := recordAt[ledgerv2.Budget](&tx.view, key, index)
		return cachedBudget{object: budget, objectSize: budgetSize}, err
	})
	return found.object, err
}

func (tx *Tx) storeBudget(key string, budget *ledgerv2.Budget) *ledgerv2.Budget {
	if tx.willBeUndone() {
		tx.caches.budgets.drop(cacheKeyOf(key))
	} else {
		tx.caches.budgets.put(cacheKeyOf(key), cachedBudget{object: budget, objectSize: budgetSize}, tx.nextIndex())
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
