package present

import (
	"time"

	"github.com/cockroachdb/apd/v3"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
)

// Budget is how much of a budget is used, and would be after a call. Amounts are exact decimals.
type Budget struct {
	Code, Key string
	Window    time.Duration
	// Amount is what the call adds, and is empty if there is no call. Total is Used plus Amount.
	Used, Amount, Total, Max string
	Exceeded                 bool
	// The shares are from 0 to 1, of the larger of Total and Max, for drawing a bar.
	UsedShare, TotalShare, MaxShare float64
}

// BudgetOf adds a call's amount to what a budget has used.
func BudgetOf(use *assentv1.BudgetUse) Budget {
	used, total, limit := decimal(use.GetUsed()), decimal(use.GetAmount()), decimal(use.GetMax())
	_, _ = apd.BaseContext.Add(total, total, used) // cannot fail: the ledger has made the same sum
	exceeded, whole := total.Cmp(limit) > 0, limit
	if exceeded {
		whole = total
	}
	return Budget{
		Code: use.GetCode(), Key: use.GetKey(), Window: use.GetWindow().AsDuration(),
		Used: use.GetUsed(), Amount: use.GetAmount(), Total: total.Text('f'), Max: use.GetMax(), Exceeded: exceeded,
		UsedShare: share(used, whole), TotalShare: share(total, whole), MaxShare: share(limit, whole),
	}
}

// decimal reads a number that the ledger wrote. Empty text is zero.
func decimal(text string) *apd.Decimal {
	d, _, err := apd.NewFromString(text)
	if err != nil {
		return new(apd.Decimal)
	}
	return d
}

func share(part, whole *apd.Decimal) float64 {
	var quotient apd.Decimal
	if _, err := apd.BaseContext.WithPrecision(4).Quo(&quotient, part, whole); err != nil {
		return 0 // whole is zero
	}
	fraction, _ := quotient.Float64()
	return fraction
}
