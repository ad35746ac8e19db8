package service_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/internal/rootkey"
	"github.com/assent-pdp/assent/pdp/internal/server"
	"github.com/assent-pdp/assent/pdp/internal/service"
)

func TestGetTrace_JoinsProposalApprovalConflictAndFreshDecision(t *testing.T) {
	g := start(t)
	r := g.approved(refund("r", 240))
	g.check(refund("unrelated", 1))
	permit := g.verify(refund("r", 240)).GetPermit()
	require.NoError(t, g.report(permit, conflict))
	g.check(withState(refund("r", 240), onHold))

	for _, req := range []*assentv1.GetTraceRequest{
		{RequestId: "r"}, {ReviewId: r.GetId()}, {PermitId: permit.GetId()},
	} {
		assert.Equal(t,
			[]string{
				"review_opened",
				"decided",
				"voted",
				"review_ended",
				"decided",
				"reported",
				"review_opened",
				"decided",
			},
			kinds(g.trace(req)),
		)
	}
}

func TestGetTrace_LongerThanAPage_IsReadWhole(t *testing.T) {
	g := start(t)
	for range 3 {
		_, err := g.runner.CheckBatch(t.Context(),
			&assentv1.CheckBatchRequest{Calls: slices.Repeat([]*assentv1.Call{refund("r", 1)}, 500)})
		require.NoError(t, err)
	}
	latest, err := g.auditor.GetTrace(t.Context(), &assentv1.GetTraceRequest{RequestId: "r"})
	require.NoError(t, err)
	earlier := g.trace(&assentv1.GetTraceRequest{RequestId: "r", PageToken: latest.GetNextPageToken()})
	assert.Len(t, append(earlier, latest.GetEvents()...), 1500)
	assert.Less(t, earlier[len(earlier)-1].GetIndex(), latest.GetEvents()[0].GetIndex())
}

func TestListEvents_Filters(t *testing.T) {
	g := start(t)
	g.verify(refund("a", 1))
	g.Advance(time.Hour)
	g.verify(with(refund("b", 1), func(c *assentv1.Call) { c.Tool, c.Actor.Id = "delete_customer", "agent-b" }))
	g.Advance(time.Hour)
	g.check(refund("c", 2))

	ids := func(req *assentv1.ListEventsRequest) (ids string) {
		req.PageSize = 1
		for _, event := range g.events(req) {
			ids += event.GetRequestId()
		}
		return ids
	}
	middle := g.trace(&assentv1.GetTraceRequest{RequestId: "b"})[0].GetTime()
	assert.Equal(t, "abc", ids(&assentv1.ListEventsRequest{}))
	assert.Equal(t, "bc", ids(&assentv1.ListEventsRequest{Since: middle}))
	assert.Equal(t, "b", ids(&assentv1.ListEventsRequest{Actor: "agent-b"}))
	assert.Equal(t, "ac", ids(&assentv1.ListEventsRequest{Tool: "create_refund", Decision: allow}))
	assert.Equal(t, "b", ids(&assentv1.ListEventsRequest{Reason: "not_allowed"}))
	assert.Equal(t, "a", ids(&assentv1.ListEventsRequest{Until: middle}))
}

func TestPrincipals_Change_IsLogged(t *testing.T) {
	g := start(t)
	g.Token("newcomer", identity.Reviewer, "finance")
	for next := int64(0); ; {
		resp, err := g.auditor.ListEvents(t.Context(), &assentv1.ListEventsRequest{StartIndex: next, Wait: true})
		require.NoError(t, err)
		for _, event := range resp.GetEvents() {
			for _, principal := range event.GetPrincipalsChanged().GetPrincipals() {
				if principal.GetId() == "newcomer" {
					assert.Equal(t, []string{"finance"}, principal.GetGroups())
					return
				}
			}
		}
		next = resp.GetNextIndex()
	}
}

func TestStart_KeyIsNotTheLedgers_Refuses(t *testing.T) {
	g := start(t)
	require.NoError(t, g.Close())
	require.NoError(t, os.Remove(filepath.Join(g.Config.DataDir, rootkey.FileName)))
	_, err := server.Start(t.Context(), g.Config)
	require.ErrorIs(t, err, service.ErrWrongKey)

	_, err = rootkey.ReadOrCreate(g.Config.DataDir)
	require.NoError(t, err)
	_, err = server.Start(t.Context(), g.Config)
	require.ErrorIs(t, err, service.ErrWrongKey)
}
