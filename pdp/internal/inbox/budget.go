package inbox

import (
	"fmt"

	"github.com/cockroachdb/apd/v3"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
)

// gauge is a budget as it would stand after the call.
type gauge struct {
	total string
	over  bool
	// Places along the bar.
	usedEnd, totalEnd, limit string
}

func gaugeOf(use *assentv1.BudgetUse) gauge {
	used, total, limit := decimal(use.GetUsed()), decimal(use.GetAmount()), decimal(use.GetMax())
	_, _ = apd.BaseContext.Add(total, total, used) // exact, and the ledger has made the same sum
	g := gauge{total: total.Text('f'), over: total.Cmp(limit) > 0}
	whole := limit
	if g.over {
		whole = total
	}
	g.usedEnd, g.totalEnd, g.limit = percent(used, whole), percent(total, whole), percent(limit, whole)
	return g
}

func decimal(text string) *apd.Decimal {
	d := new(apd.Decimal)
	_, _, _ = d.SetString(text) // the ledger wrote it
	return d
}

func percent(part, whole *apd.Decimal) string {
	var share apd.Decimal
	if _, err := apd.BaseContext.WithPrecision(4).Quo(&share, part, whole); err != nil {
		return "0%" // of a budget of nothing
	}
	fraction, _ := share.Float64()
	return fmt.Sprintf("%.1f%%", 100*fraction)
}
