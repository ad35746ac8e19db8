package service_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/timestamppb"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/pdptest"
)

type listRequest = assentv1.ListEventsRequest

// found gives each entry that a search finds as its request id and kind.
func (g *gate) found(req *listRequest) string {
	events := g.events(req)
	names := kinds(events)
	for i, event := range events {
		names[i] = event.GetRequestId() + ":" + names[i]
	}
	return strings.Join(names, " ")
}

func (g *gate) page(t *testing.T, req *listRequest) *assentv1.ListEventsResponse {
	resp, err := g.auditor.ListEvents(t.Context(), req)
	require.NoError(t, err)
	return resp
}

func TestListEvents_ByEachField_FindsTheWholeRequest(t *testing.T) {
	g := start(t)
	marked := with(refund("a", 1), func(c *assentv1.Call) {
		c.Resource, c.Session, c.Actor.OnBehalfOf = "invoice-7", "chat-1", "kim"
	})
	require.NoError(t, g.report(g.verify(marked).GetPermit(), conflict))
	g.check(with(refund("ab", 1), func(c *assentv1.Call) { c.Note = "invoice-7 chat-1 kim other" }))
	_, err := g.Runner("other").Check(t.Context(), &assentv1.CheckRequest{Call: refund("c", 1)})
	require.NoError(t, err)

	for _, req := range []*listRequest{
		{RequestId: "a"}, {Resource: "invoice-7"}, {Session: "chat-1"}, {Requester: "kim"},
	} {
		assert.Equal(t, "a:decided a:reported", g.found(req), req.String())
	}
	assert.Equal(t, "c:decided", g.found(&listRequest{Runner: "other"}))
	assert.Equal(t, "a:reported", g.found(&listRequest{Kind: "reported"}))
}

func TestCall_Session_IsNotBound_AndIsPruned(t *testing.T) {
	g := start(t)
	inSession := func(id string) *assentv1.Call {
		return with(refund("r", 240), func(c *assentv1.Call) { c.Session = id })
	}
	r := g.approved(inSession("chat-1"))
	assert.Equal(t, "r:voted", g.found(&listRequest{Session: "chat-1", Kind: "voted"}))
	permit := g.verify(inSession("chat-2")).GetPermit()
	require.NotNil(t, permit)
	_, err := g.runner.Check(t.Context(), &assentv1.CheckRequest{Call: inSession(strings.Repeat("x", 257))})
	refused(t, err, codes.InvalidArgument, "BAD_REQUEST")

	g.pruneUpToNow(t)
	assert.Empty(t, g.reread(r).GetCall().GetSession())
	require.NoError(t, g.report(permit, conflict))
	assert.Empty(t, g.found(&listRequest{Session: "chat-2"}))
}

func (g *gate) pruneUpToNow(t *testing.T) {
	g.Advance(time.Second)
	for done := false; !done; {
		resp, err := g.Admin().PruneLog(t.Context(), &assentv1.PruneLogRequest{Before: timestamppb.New(g.Ledger.Now())})
		require.NoError(t, err)
		done = resp.GetErasedIndex() == resp.GetTargetIndex()
	}
}

func TestListEvents_NewestFirst_PagesBackToTheStart(t *testing.T) {
	g := start(t)
	for i := range 10 {
		g.check(refund(fmt.Sprint(i), i+1))
	}
	req, ids := &listRequest{NewestFirst: true, PageSize: 3, Where: "input.args.amount != 5"}, ""
	for more := true; more; {
		resp := g.page(t, req)
		for _, event := range resp.GetEvents() {
			ids += event.GetRequestId()
		}
		req.EndIndex, more = resp.GetNextIndex(), resp.GetMore()
	}
	assert.Equal(t, "987653210", ids)
}

func TestListEvents_Where_JudgesVotesAndReportsByTheirCalls(t *testing.T) {
	g := start(t)
	g.approved(refund("small", 240))
	r := g.approved(refund("large", 600))
	g.reject(g.open(refund("refused", 700)))
	require.NoError(t, g.report(g.verify(refund("large", 600)).GetPermit(), conflict))
	require.NoError(t, g.report(g.verify(refund("tiny", 1)).GetPermit(), conflict))
	const large = "input.args.amount > 500"
	reviewer := r.GetVotes()[0].GetReviewer()

	assert.Equal(t, "large:voted refused:review_ended", g.found(&listRequest{Reviewer: reviewer, Where: large}))
	votes := g.page(t, &listRequest{Reviewer: reviewer, Kind: "voted", Where: large, WithCalls: true})
	require.Len(t, votes.GetEvents(), 1)
	assert.Equal(t, r.GetCall().GetArgsJson(), votes.GetCalls()[votes.GetEvents()[0].GetIndex()].GetArgsJson())
	assert.Equal(t, g.found(&listRequest{RequestId: "large"}), g.found(&listRequest{Where: "input.args.amount == 600"}))

	for _, where := range []string{
		"input.args.amount < 2",
		"some key, 1 in input.args; key == `amount`",
		`object.get(input, ["args", "amount"], 0) == 1; not "event" in object.keys(input)`,
		`input.event.request_id == "tiny"; input.tool == "create_refund"; input.resource != ""`,
		`input.args.amount == 1; input.runner.id != ""; input.actor.id != ""; count(input.state) > 0`,
		"not input.args.amount > 1",
	} {
		assert.Equal(t, "tiny:decided tiny:reported", g.found(&listRequest{Where: where}), where)
	}
	assert.Equal(t, ":policy_activated", g.found(&listRequest{Where: "input.event.policy_activated"}))
}

func TestListEvents_Where_SeesDefaultsAsPolicyDoes(t *testing.T) {
	g := start(t)
	g.Push(pdptest.Starter(t, "currency: {", "fee: {type: number, default: 3}\n        currency: {"))
	g.check(refund("a", 1))
	assert.Equal(t, "a:decided", g.found(&listRequest{Where: "input.args.fee == 3"}))
}

func TestListEvents_WhereCannotJudgeAnEntry_SaysSo(t *testing.T) {
	g := start(t)
	permit, pending := g.verify(refund("a", 1)).GetPermit(), g.open(refund("b", 240))
	g.pruneUpToNow(t)
	require.NoError(t, g.report(permit, conflict))
	g.mustVote(g.Reviewer("kim", "finance"), pending)
	resp := g.page(t, &listRequest{Where: "input.args.amount > 0"})
	assert.Equal(t, []string{"voted"}, kinds(resp.GetEvents()))
	assert.EqualValues(t, 1, resp.GetSkipped())
	assert.Contains(t, resp.GetFirstSkipped(), "its call has been pruned")

	for where, cause := range map[string]string{
		`input.args.amount > "500"`:                                "column 1",
		`count(numbers.range(1, input.args.amount * 1000000)) > 0`: "limit",
	} {
		resp = g.page(t, &listRequest{Kind: "voted", Where: where})
		assert.Empty(t, resp.GetEvents())
		assert.Contains(t, resp.GetFirstSkipped(), cause)
	}
}

func TestListEvents_BadSearch_IsRefusedWithTheCause(t *testing.T) {
	g := start(t)
	for req, cause := range map[*listRequest]string{
		{Where: "input.args.amount > > 5"}:             "where: column 21: unexpected",
		{Where: "1 < input.arg.amount"}:                `column 5: input has no "arg": did you mean args?`,
		{Where: "true; amount > 5"}:                    "column 7: var amount is unsafe",
		{Where: "true; http.send({})"}:                 "column 7: http.send is not available",
		{Where: "count([]) with count as opa.runtime"}: "opa.runtime is not available",
		{Where: "data.limits.max > 1"}:                 "column 1: data is not available",
		{Where: "true\nnope(1)"}:                       "line 2, column 1: undefined function nope",
		{Where: " "}:                                   "empty",
		{Kind: "vote"}:                                 "did you mean voted?",
		{NewestFirst: true, Wait: true}:                "both set",
	} {
		_, err := g.auditor.ListEvents(t.Context(), req)
		refused(t, err, codes.InvalidArgument, "BAD_REQUEST")
		assert.ErrorContains(t, err, cause)
	}
}

func TestListEvents_CountBy_GivesCountsAndNoEntries(t *testing.T) {
	g := start(t)
	other := with(refund("", 1), func(c *assentv1.Call) { c.Tool = "delete_customer" })
	calls := append(slices.Repeat([]*assentv1.Call{refund("", 1)}, 150), other, other)
	_, err := g.runner.CheckBatch(t.Context(), &assentv1.CheckBatchRequest{Calls: calls})
	require.NoError(t, err)
	req, counts := &listRequest{CountBy: assentv1.CountBy_COUNT_BY_TOOL}, map[string]int64{}
	for more := true; more; {
		resp := g.page(t, req)
		assert.Empty(t, resp.GetEvents())
		for tool, count := range resp.GetCounts() {
			counts[tool] += count
		}
		req.StartIndex, more = resp.GetNextIndex(), resp.GetMore()
	}
	assert.Equal(t, map[string]int64{"create_refund": 150, "delete_customer": 2}, counts)
}
