package approval

import (
	"slices"
	"time"

	"github.com/cockroachdb/apd/v3"
	"google.golang.org/protobuf/types/known/durationpb"

	ledgerv1 "github.com/assent-pdp/assent/gen/assent/ledger/v1"
	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
)

// A budget keeps a running total for each window in use. A charge is added once and taken out once,
// when it leaves the window or is voided, so its cost does not depend on how many the window holds.

// BudgetKey identifies a budget across runners and policy versions.
func BudgetKey(code, key string) string { return Key(code, key) }

func chargeKey(budget string, at int64, permitID string) string {
	return budget + Ordinal(at) + permitID
}

// checkBudgets adds to a verdict the denial or review entry of each budget that the call does not fit.
func (s *State) checkBudgets(v *Verdict, debits []debit) (uses []*assentv1.BudgetUse) {
	v.Denials, v.Requirements = slices.Clip(v.Denials), slices.Clip(v.Requirements)
	for _, debit := range debits {
		budget := s.Budgets.Get(debit.key)
		for _, limit := range debit.limits {
			used := "0"
			if budget != nil {
				used = s.tally(debit.key, budget, limit.Window).GetUsed()
			}
			uses = append(uses, &assentv1.BudgetUse{
				Code:   limit.Code,
				Key:    limit.Key,
				Amount: text(debit.amount),
				Used:   used,
				Max:    text(limit.Max),
				Window: durationpb.New(limit.Window),
			})
			switch {
			case sum(decimal(used), debit.amount).Cmp(limit.Max) <= 0:
			case limit.Deny:
				v.Denials = append(v.Denials, limit.Over.GetReason())
			default:
				v.Requirements = append(v.Requirements, limit.Over)
			}
		}
	}
	return uses
}

// tally brings a window's total up to date. The total can always be derived from the charges, so a
// command that does only this need not store the budget.
func (s *State) tally(key string, budget *ledgerv1.Budget, window time.Duration) *ledgerv1.Tally {
	now := s.Now.UnixMicro()
	length := max(window.Microseconds(), 1)
	start := now - length + 1
	var tally *ledgerv1.Tally
	idle := true
	for _, t := range budget.GetTallies() {
		idle = idle && t.GetChargedAt() < start
		if t.GetWindow() == length {
			tally = t
		}
	}
	isNew := tally == nil
	if isNew {
		tally = &ledgerv1.Tally{Window: length}
		budget.Tallies = append(budget.Tallies, tally)
	}

	switch {
	case idle:
		tally.Used, tally.Oldest = "0", now
	case isNew:
		used, _ := s.sumCharges(key, start, now+1)
		tally.Used, tally.Oldest = text(used), start
	case tally.GetOldest() < start:
		left, next := s.sumCharges(key, tally.GetOldest(), start)
		tally.Used, tally.Oldest = text(difference(decimal(tally.GetUsed()), left)), next
	}
	return tally
}

// sumCharges adds up the charges made in [from, to), and gives the time of the next one, or now.
func (s *State) sumCharges(key string, from, to int64) (total *apd.Decimal, next int64) {
	total = new(apd.Decimal)
	for at, charge := range s.Charges.Scan(key+Ordinal(from), After(key)) {
		next = parseOrdinal(at[len(key):])
		if next >= to {
			return total, next
		}
		total = sum(total, decimal(charge.GetAmount()))
	}
	return total, s.Now.UnixMicro()
}

// charge takes a permit's charges, and gives the keys of their budgets.
func (s *State) charge(permitID string, debits []debit) (keys [][]byte) {
	now := s.Now.UnixMicro()
	for _, debit := range debits {
		budget := s.Budgets.Get(debit.key)
		if budget == nil {
			budget = &ledgerv1.Budget{}
		}
		for _, limit := range debit.limits {
			tally := s.tally(debit.key, budget, limit.Window)
			tally.Max, tally.ChargedAt = text(limit.Max), now
		}
		// A window that the policy no longer uses is forgotten once it has run out.
		budget.Tallies = slices.DeleteFunc(budget.Tallies,
			func(t *ledgerv1.Tally) bool { return t.GetChargedAt() <= now-t.GetWindow() })
		for _, tally := range budget.GetTallies() {
			tally.Used = text(sum(decimal(tally.GetUsed()), debit.amount))
		}
		s.Budgets.Put(debit.key, budget)
		s.Charges.Put(chargeKey(debit.key, now, permitID), &ledgerv1.Charge{Amount: text(debit.amount)})
		keys = append(keys, []byte(debit.key))
	}
	return keys
}

// refund gives back a permit's charges.
func (s *State) refund(permitID string, permit *ledgerv1.Permit) {
	for _, key := range permit.GetBudgets() {
		budget, at := s.Budgets.Get(string(key)), chargeKey(string(key), permit.GetIssuedAt(), permitID)
		amount := decimal(s.Charges.Get(at).GetAmount())
		for _, tally := range budget.GetTallies() {
			if tally.GetOldest() <= permit.GetIssuedAt() {
				tally.Used = text(difference(decimal(tally.GetUsed()), amount))
			}
		}
		s.Budgets.Put(string(key), budget)
		s.Charges.Put(at, nil)
	}
}

// BudgetUse says what each of a budget's windows holds now.
func (s *State) BudgetUse(code, key string) []*assentv1.BudgetUse {
	var uses []*assentv1.BudgetUse
	budget := s.Budgets.Get(BudgetKey(code, key))
	for _, tally := range budget.GetTallies() {
		if tally.GetChargedAt() == 0 {
			continue // only tested
		}
		window := time.Duration(tally.GetWindow()) * time.Microsecond
		used := s.tally(BudgetKey(code, key), budget, window).GetUsed()
		uses = append(uses,
			&assentv1.BudgetUse{Code: code, Key: key, Used: used, Max: tally.GetMax(), Window: durationpb.New(window)})
	}
	return uses
}

// apd's base context never rounds, and a call's numbers are bounded far inside its exponents.

func sum(a, b *apd.Decimal) *apd.Decimal {
	result := new(apd.Decimal)
	stored(apd.BaseContext.Add(result, a, b))
	return result
}

func difference(a, b *apd.Decimal) *apd.Decimal { return sum(a, new(apd.Decimal).Neg(b)) }

func decimal(text string) *apd.Decimal {
	d, _, err := apd.NewFromString(text)
	return stored(d, err)
}

func text(d *apd.Decimal) string {
	reduced, _ := new(apd.Decimal).Reduce(d)
	return reduced.Text('f')
}
