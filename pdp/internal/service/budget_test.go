package service_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/pdptest"
)

// used gives what a budget's first window holds.
func (g *gate) used(code, key string) string {
	g.t.Helper()
	resp, err := g.auditor.GetBudget(g.t.Context(), &assentv1.GetBudgetRequest{Code: code, Key: key})
	require.NoError(g.t, err)
	if len(resp.GetWindows()) == 0 {
		return "0"
	}
	return resp.GetWindows()[0].GetUsed()
}

func budget(code, limit, window string) string {
	return fmt.Sprintf(
		"\nbudgets contains {\"code\": %q, \"key\": \"k\", \"amount\": input.args.amount, \"max\": %s, \"window\": "+
			"%q, \"over\": \"deny\"}",
		code,
		limit,
		window,
	)
}

func TestVerify_ManySmallRefundsAtOnce_StopAtTheDailyCap(t *testing.T) {
	g := start(t)
	assert.Equal(t, map[string]int{"allowed": 10, "daily_refunds": 190},
		g.race("race", 200, func(i int) *assentv1.Call { return refund(fmt.Sprint(i), 99) }))
	assert.Equal(t, "990", g.used("daily_refunds", "agent-a"))
}

func TestVerify_ApprovalOverBudget_CoversThatCallAlone(t *testing.T) {
	g := start(t)
	g.approved(refund("big", 990))
	g.verify(refund("big", 990))
	r := g.approved(refund("a", 20))
	assert.Equal(t, []string{"20", "990", "1000"},
		[]string{r.GetBudgets()[0].GetAmount(), r.GetBudgets()[0].GetUsed(), r.GetBudgets()[0].GetMax()})
	expect(t, g.verify(refund("a", 20)), allow, "approved")
	assert.Equal(t, "1010", g.used("daily_refunds", "agent-a"))
	expect(t, g.verify(refund("b", 1)), needsReview, "daily_refunds")
}

func TestVerify_BudgetFillsAfterApproval_AsksAgain(t *testing.T) {
	g := start(t)
	g.approved(refund("a", 600))
	g.approved(refund("b", 601))
	g.verify(refund("a", 600))
	expect(t, g.verify(refund("b", 601)), needsReview, overThreshold, "daily_refunds", "requirements_changed")
}

func TestBudget_IsExact_AndCheckSpendsNothing(t *testing.T) {
	g := startWith(t, "allow := true"+budget("b", "0.3", "1h"))
	for range 5 {
		expect(t, g.check(refund("", "0.3")), allow, "allowed")
	}
	expect(t, g.verify(refund("", "0.1")), allow, "allowed")
	expect(t, g.verify(refund("", "0.2")), allow, "allowed")
	expect(t, g.check(refund("", "1e-30")), deny, "b")
	assert.Equal(t, "0.3", g.used("b", "k"))
}

func TestBudget_Slides_AcrossRestartsAndPolicies(t *testing.T) {
	g := startWith(t, "allow := true"+budget("b", "10", "1h"))
	first := g.verify(refund("", 6)).GetPermit()
	g.Advance(30 * time.Minute)
	g.verify(refund("", 4))
	g.Advance(30*time.Minute - time.Microsecond)
	expect(t, g.verify(refund("", 1)), deny, "b")
	g.Advance(time.Microsecond)
	expect(t, g.verify(refund("", 5)), allow, "allowed")

	g.Restart()
	g.runner, g.auditor = g.Runner("other"), g.Auditor()
	assert.Equal(t, "9", g.used("b", "k"))
	g.Push(pdptest.Rego("allow := true" + budget("b", "15", "2h")))
	expect(t, g.verify(refund("", 1)), deny, "b")

	g.runner = g.Runner("runner")
	require.NoError(t, g.report(first, conflict))
	assert.Equal(t, "9", g.used("b", "k"), "the voided charge had left the shorter window already")
	expect(t, g.verify(refund("", 6)), allow, "allowed")
	expect(t, g.verify(refund("", 1)), deny, "b")
}

func TestBudget_KeysThatLookAlike_GetNoFreshBudget(t *testing.T) {
	g := startWith(t, `allow := true
budgets contains {"code": "b", "key": input.resource, "amount": 6, "max": 10, "window": "1h"}`)
	pay := func(key string) *assentv1.VerifyResponse {
		return g.verify(with(refund("", 1), func(c *assentv1.Call) { c.Resource = key }))
	}
	expect(t, pay("acme"), allow, "allowed")
	for _, key := range []string{"acme ", " acme", "acme\u200b", "ac\u00adme"} {
		expect(t, pay(key), deny, "policy_error")
		assert.Equal(t, "0", g.used("b", key))
	}

	const composed, decomposed = "caf\u00e9", "cafe\u0301"
	expect(t, pay(decomposed), allow, "allowed")
	expect(t, pay(composed), deny, "b")
	assert.Equal(t, "6", g.used("b", composed))
	assert.Equal(t, "6", g.used("b", decomposed))
}

func TestVerify_OneOfTwoBudgetsIsFull_ChargesNeither(t *testing.T) {
	g := startWith(t, "allow := true"+budget("large", "100", "1h")+budget("small", "10", "1h"))
	g.verify(refund("", 8))
	expect(t, g.verify(refund("", 8)), deny, "small")
	assert.Equal(t, "8", g.used("large", "k"))
}

func TestVerify_TwoChargesOnOneBudget_AreSummed(t *testing.T) {
	g := startWith(t, "allow := true"+budget("b", "10", "1h")+`
budgets contains {"code": "b", "key": "k", "amount": 3, "max": 10, "window": "1h", "over": "deny"}`)
	assert.Equal(t, deny, g.verify(refund("", 8)).GetDecision())
	permit := g.verify(refund("", 7)).GetPermit()
	assert.Equal(t, "10", g.used("b", "k"))
	require.NoError(t, g.report(permit, notExecuted))
	assert.Equal(t, "0", g.used("b", "k"))
}

func TestVerify_EqualChargesFromALoop_EachCount(t *testing.T) {
	entry := func(amount string) string {
		return `budgets contains {"code": "b", "key": "k", "amount": ` + amount + `, "max": 1000, "window": "1h"}`
	}
	for rule, want := range map[string]string{
		entry("item.amount") + ` if some item in input.args.items`:            "270",
		entry("input.args.items[_].amount"):                                   "270",
		entry("1") + ` if { some item in input.args.items; item.amount > 0 }`: "1",
		entry("n") + ` if { items := input.args.items; some i; item := items[i]; ` +
			`n := item.amount * 2 }`: "540",
		entry("n") + ` if some n in [item.amount | some item in ` +
			`input.args.items]`: "270",
		entry("sum([item.amount | some item in " +
			"input.args.items])"): "270",
		entry("item.amount") + ` if { some role in input.args.roles; role != ""; ` +
			`some item in input.args.items }`: "270",
	} {
		t.Run(rule, func(t *testing.T) {
			g := startWith(t, "allow := true\n"+rule, `create_refund: {args: {required: [roles, items], properties: {
				roles: {type: array}, items: {type: array, items: {type: object, required: [amount]}}}}}`)
			expect(
				t,
				g.verify(withArgs(refund("", 0),
					`{"roles": ["a", "b"], "items": [{"amount": 90}, {"amount": 90}, {"amount": 90}]}`)),
				allow,
				"allowed",
			)
			assert.Equal(t, want, g.used("b", "k"))
		})
	}
}

func TestVerify_ThousandsOfCharges_AreOneUse_ButNotThousandsOfBudgets(t *testing.T) {
	g := startWith(t, `allow := true
budgets contains {"code": "b", "key": sprintf("%d", [i % input.args.amount]), "amount": 1, "max": 5000,
	"window": "1h"} if some i in numbers.range(1, 4000)`)
	expect(t, g.verify(refund("r", 1)), allow, "allowed")
	assert.Equal(t, "4000", g.used("b", "0"))
	assert.Len(t, g.trace(&assentv1.GetTraceRequest{RequestId: "r"})[0].GetDecided().GetBudgets(), 1)
	expect(t, g.verify(refund("", 4000)), deny, "policy_error")
}

func TestBudget_RandomHistories_TallyIsTheSumOfItsCharges(t *testing.T) {
	g := startWith(t, `allow := true
budgets contains {"code": "b", "key": "k", "amount": input.args.amount, "max": 1e9, "window": input.args.window}`,
		`create_refund: {args: {required: [amount, window]}}`)
	type charge struct {
		permit *assentv1.Permit
		at     time.Duration
		amount int
	}
	var (
		random  = rand.New(rand.NewPCG(1, 2))
		now     time.Duration
		charges []charge
	)
	for step := range 500 {
		by := time.Duration(random.IntN(3)*random.IntN(3)*random.IntN(4)) * time.Minute
		now += by
		g.Advance(by)
		if i := len(charges) - 1 - random.IntN(12); i >= 0 && random.IntN(4) == 0 {
			require.NoError(t, g.report(charges[i].permit, conflict))
			charges[i].amount = 0
		}

		window, amount, want := []time.Duration{time.Minute, 5 * time.Minute, 20 * time.Minute}[random.IntN(3)],
			1+random.IntN(99), 0
		for _, earlier := range charges {
			if now-earlier.at < window {
				want += earlier.amount
			}
		}
		c := withArgs(refund(fmt.Sprint(step), 0), fmt.Sprintf(`{"amount": %d, "window": %q}`, amount, window))
		if random.IntN(3) == 0 {
			g.check(c)
		} else {
			charges = append(charges, charge{g.verify(c).GetPermit(), now, amount})
		}
		first := g.trace(&assentv1.GetTraceRequest{RequestId: fmt.Sprint(step)})[0]
		used := first.GetDecided().GetBudgets()[0].GetUsed()
		require.Equal(t, fmt.Sprint(want), used, "step %d", step)
	}
}
