package service_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/approval"
	"github.com/assent-pdp/assent/pdp/pdptest"
)

const financeAndLegal = `
allow := true
review contains {"code": "finance", "approvers": ["group:finance"], "separate": true}
review contains {"code": "legal", "approvers": ["group:legal"]} if input.args.amount > 100
editable contains {"field": "args.amount"}`

// counted gives who counts toward each entry.
func counted(r *assentv1.Review) map[string][]string {
	voters := map[string][]string{}
	for _, entry := range r.GetRequirements() {
		voters[entry.GetReason().GetCode()] = entry.GetApprovedBy()
	}
	return voters
}

// regroup changes a reviewer's groups. The server is stopped, or it could record the removal alone first.
func (g *gate) regroup(id string, groups ...string) {
	*g = *g.restarted(func() {
		g.RemovePrincipal(id)
		_, err := pdptest.AddToken(g.Config.DataDir, id, []pdptest.Role{pdptest.Reviewer}, groups)
		require.NoError(g.t, err)
	})
}

func TestSeparate_PersonInBothGroups_FillsOneEntry(t *testing.T) {
	g := startWith(t, financeAndLegal)
	r, bo := g.open(refund("r", 240)), g.Reviewer("bo", "finance", "legal")
	assert.EqualValues(t, 2, r.GetVotesNeeded())
	for range 2 {
		assert.EqualValues(t, 1, g.mustVote(bo, r).GetVotesNeeded())
	}
	expect(t, g.verify(refund("r", 240)), needsReview, "finance", "legal")
}

func TestSeparate_VotesInAnyOrder_AreNotWasted(t *testing.T) {
	g := startWith(t, financeAndLegal+`
review contains {"code": "third", "separate": true}`)
	people := map[string]assentv1.ReviewServiceClient{
		"both": g.Reviewer("both", "finance", "legal"), "fay": g.Reviewer("fay", "finance"), "lee": g.lee,
	}
	for _, order := range [][]string{
		{"both", "fay", "lee"}, {"both", "lee", "fay"}, {"fay", "both", "lee"},
		{"fay", "lee", "both"}, {"lee", "both", "fay"}, {"lee", "fay", "both"},
	} {
		c := refund(fmt.Sprint(order), 240)
		r := g.open(c)
		for i, who := range order {
			r = g.mustVote(people[who], r)
			assert.EqualValues(t, 2-i, r.GetVotesNeeded(), order)
		}
		assert.Equal(t, map[string][]string{"finance": {"fay"}, "legal": {"both"}, "third": {"lee"}}, counted(r))
		expect(t, g.verify(c), allow, "approved")
	}
}

func TestSeparate_Edit_KeepsTheEntryApart(t *testing.T) {
	g := startWith(t, financeAndLegal)
	bo := g.Reviewer("bo", "finance", "legal")
	for request, amounts := range map[string][2]int{"lowered": {240, 50}, "raised": {50, 240}} {
		edited, err := g.edit(bo, g.open(refund(request, amounts[0])), fmt.Sprintf(`{"amount": %d}`, amounts[1]))
		require.NoError(t, err)
		assert.EqualValues(t, 1, edited.GetVotesNeeded(), request)
		assert.Equal(t, approval.Approved, g.mustVote(g.Reviewer("fay", "finance"), edited).GetStatus())
		expect(t, g.verify(refund(request, amounts[1])), allow, "approved")
	}
}

func TestSeparate_VoterLeavesTheGroupThatTheyCountFor_EndsTheApproval(t *testing.T) {
	g := startWith(t, financeAndLegal)
	r := g.mustVote(g.Reviewer("bo", "finance", "legal"), g.open(refund("r", 240)))
	g.regroup("bo", "finance")
	r = g.mustVote(g.Reviewer("fay", "finance"), r)
	require.Equal(t, map[string][]string{"finance": {"fay"}, "legal": {"bo"}}, counted(r))
	expect(t, g.verify(refund("r", 240)), needsReview, "finance", "legal", "requirements_changed")
}

func TestSeparate_VoterLeavesAnotherGroup_KeepsTheApproval(t *testing.T) {
	g := startWith(t, financeAndLegal)
	r := g.mustVote(g.Reviewer("bo", "finance", "legal"), g.open(refund("r", 240)))
	g.mustVote(g.Reviewer("fay", "finance"), r)
	g.regroup("bo", "legal")
	expect(t, g.verify(refund("r", 240)), allow, "approved")
}
