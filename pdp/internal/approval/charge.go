package approval

import (
	"slices"

	"github.com/cockroachdb/apd/v3"
	"google.golang.org/protobuf/proto"
)

// maxLimits bounds the work that one call's budgets can ask of the ledger.
const maxLimits = 1000

// draw is all that one call asks of one budget.
type draw struct {
	key    string
	amount *apd.Decimal
	limits []Charge // each with its own window and max, and all held against the whole amount
}

// drawsOf sums a call's charges by budget. It gives up if they set more than maxLimits.
func drawsOf(charges []Charge) (draws []draw, ok bool) {
	byKey, limits := map[string]int{}, 0
	for _, charge := range charges {
		key := BudgetKey(charge.Code, charge.Key)
		i, seen := byKey[key]
		if seen {
			draws[i].amount = sum(draws[i].amount, charge.Amount)
		} else {
			i, byKey[key], draws = len(draws), len(draws), append(draws, draw{key: key, amount: charge.Amount})
		}
		if !slices.ContainsFunc(draws[i].limits, charge.sameLimit) {
			if limits++; limits > maxLimits {
				return nil, false
			}
			draws[i].limits = append(draws[i].limits, charge)
		}
	}
	return draws, true
}

func (c Charge) sameLimit(other Charge) bool {
	return c.Window == other.Window && c.Deny == other.Deny && c.Max.Cmp(other.Max) == 0 && proto.Equal(c.Over, other.Over)
}
