package approval

import (
	"slices"

	"github.com/cockroachdb/apd/v3"
	"google.golang.org/protobuf/proto"
)

// maxLimits bounds the work that one call's budgets can ask of the ledger.
const maxLimits = 1000

// debit is the sum of one call's charges to one budget.
type debit struct {
	key    string
	amount *apd.Decimal
	limits []Charge // each with its own window and max, and all held against the whole amount
}

// debitsOf sums a call's charges by budget. It gives up if they set more than maxLimits.
func debitsOf(charges []Charge) (debits []debit, ok bool) {
	byKey, limits := map[string]int{}, 0
	for _, charge := range charges {
		key := BudgetKey(charge.Code, charge.Key)
		i, seen := byKey[key]
		if seen {
			debits[i].amount = sum(debits[i].amount, charge.Amount)
		} else {
			i, byKey[key], debits = len(debits), len(debits), append(debits, debit{key: key, amount: charge.Amount})
		}
		if !slices.ContainsFunc(debits[i].limits, charge.sameLimit) {
			limits++
			if limits > maxLimits {
				return nil, false
			}
			debits[i].limits = append(debits[i].limits, charge)
		}
	}
	return debits, true
}

func (c Charge) sameLimit(other Charge) bool {
	return c.Window == other.Window && c.Deny == other.Deny && c.Max.Cmp(other.Max) == 0 &&
		proto.Equal(c.Over, other.Over)
}
