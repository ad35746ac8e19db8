package service_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/approval"
	"github.com/assent-pdp/assent/pdp/internal/server"
	"github.com/assent-pdp/assent/pdp/pdptest"
)

// startSlow gives a gate on which one rule cannot finish while the clock is busy.
func startSlow(t *testing.T, rule string) (*gate, *pdptest.BusyClock) {
	clock := new(pdptest.BusyClock)
	g := start(t, func(c *server.Config) { c.Service.EvalClock = clock })
	g.Push(pdptest.Rego(reviewAll + `
editable contains {"field": "args.amount"}
` + rule + ` contains "never" if ` + pdptest.SlowFalse))
	return g, clock
}

func TestBusyEvaluation_IsOverloaded_AndLogsNothing(t *testing.T) {
	g, clock := startSlow(t, "deny")
	ctx, c := t.Context(), refund("r", 240)
	r := g.open(c)
	logged := kinds(g.trace(&assentv1.GetTraceRequest{RequestId: "r"}))

	clock.Busy.Store(true)
	for _, dryRun := range []bool{false, true} {
		_, err := g.runner.Check(ctx, &assentv1.CheckRequest{Call: c, DryRun: dryRun})
		refused(t, err, codes.ResourceExhausted, "OVERLOADED")
		_, err = g.runner.CheckBatch(ctx, &assentv1.CheckBatchRequest{Calls: []*assentv1.Call{c, c}, DryRun: dryRun})
		refused(t, err, codes.ResourceExhausted, "OVERLOADED")
	}
	_, err := g.runner.Verify(ctx, &assentv1.VerifyRequest{Call: c})
	refused(t, err, codes.ResourceExhausted, "OVERLOADED")
	_, err = g.edit(g.lee, r, `{"amount": 50}`)
	refused(t, err, codes.ResourceExhausted, "OVERLOADED")
	assert.Equal(t, logged, kinds(g.trace(&assentv1.GetTraceRequest{RequestId: "r"})))

	clock.Busy.Store(false)
	g.mustVote(g.lee, r)
	expect(t, g.verify(c), allow, "approved")
}

func TestBusyIneligibleRule_IsOverloaded_AndKeepsTheApproval(t *testing.T) {
	g, clock := startSlow(t, "ineligible")
	c := refund("r", 240)
	r := g.open(c)
	clock.Busy.Store(true)
	_, err := g.vote(g.lee, r)
	refused(t, err, codes.ResourceExhausted, "OVERLOADED")

	clock.Busy.Store(false)
	require.Equal(t, approval.Approved, g.mustVote(g.lee, r).GetStatus())
	logged := kinds(g.trace(&assentv1.GetTraceRequest{RequestId: "r"}))
	clock.Busy.Store(true)
	_, err = g.runner.Verify(t.Context(), &assentv1.VerifyRequest{Call: c})
	refused(t, err, codes.ResourceExhausted, "OVERLOADED")
	assert.Equal(t, logged, kinds(g.trace(&assentv1.GetTraceRequest{RequestId: "r"})))

	clock.Busy.Store(false)
	expect(t, g.verify(c), allow, "approved")
}

func TestBusyToolsRule_IsOverloaded(t *testing.T) {
	g, clock := startSlow(t, "tools")
	clock.Busy.Store(true)
	_, err := g.runner.ListTools(t.Context(), &assentv1.ListToolsRequest{Actor: refund("", 1).GetActor()})
	refused(t, err, codes.ResourceExhausted, "OVERLOADED")
}
