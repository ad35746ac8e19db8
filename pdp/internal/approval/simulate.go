package approval

import (
	"time"

	"github.com/cockroachdb/apd/v3"

	ledgerv2 "github.com/assent-pdp/assent/gen/assent/ledger/v2"
	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
)

// Try answers a proposal with no ledger, as one would that had never seen its request. Spent says how
// much of each budget, by its code, is used already. The verdict gains what the budgets add to it.
func (p *Proposal) Try(spent map[string]*apd.Decimal) (Verdict, assentv1.Decision, []*assentv1.Reason) {
	now := p.evaluatedAt.UnixMicro()
	budgets := givenBudgets{byKey: map[string]*ledgerv2.Budget{}}
	for _, debit := range p.debits {
		if used := spent[debit.limits[0].Code]; used != nil {
			budget := &ledgerv2.Budget{}
			for _, limit := range debit.limits {
				window := max(limit.Window, time.Microsecond).Microseconds()
				budget.Tallies = append(budget.Tallies,
					&ledgerv2.Tally{Window: window, Used: text(used), Oldest: now, ChargedAt: now})
			}
			budgets.byKey[debit.key] = budget
		}
	}
	v := p.verdict
	(&State{Moment: Moment{Now: p.evaluatedAt}, Budgets: budgets}).checkBudgets(&v, p.debits)
	decision, reasons := v.answer()
	return v, decision, reasons
}

// givenBudgets is a table that can only be read by key.
type givenBudgets struct {
	Table[ledgerv2.Budget]
	byKey map[string]*ledgerv2.Budget
}

func (g givenBudgets) Get(key string) *ledgerv2.Budget { return g.byKey[key] }

// Summed gives the verdict's charges as the ledger weighs and logs them: each limit once, with all
// that the call asks of its budget. It gives none if there are more than a ledger takes.
func (v Verdict) Summed() (limits []Charge) {
	debits, _ := debitsOf(v.Charges)
	for _, debit := range debits {
		for _, limit := range debit.limits {
			limit.Amount = debit.amount
			limits = append(limits, limit)
		}
	}
	return limits
}
