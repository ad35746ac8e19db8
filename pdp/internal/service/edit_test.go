package service_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	"github.com/assent-pdp/assent/pdp/internal/approval"
)

const editableRefund = `
allow := true
deny contains {"code": "over_limit", "message": "Too much."} if input.args.amount > 5000
review contains {"code": "over_threshold", "message": "m", "field": "args.amount"} if input.args.amount > 100
review contains {"code": "large", "message": "m", "quorum": 2} if input.args.amount > 1000
editable contains {"field": "args.amount"}
editable contains {"field": "args.speed", "options": ["slow", "fast"]}`

func TestApprove_Edit_MakesANewReviewThatKeepsTheOldEntries(t *testing.T) {
	g := startWith(t, editableRefund, withSpeed)
	r := g.open(refund("r", 240))
	woken := g.wait(r)
	edited, err := g.edit(g.lee, r, `{"amount": 50}`)
	require.NoError(t, err)
	assert.Equal(t, approval.Approved, edited.GetStatus())
	assert.Equal(t, "lee", edited.GetEditedBy())
	assert.Equal(t, r.GetId(), edited.GetPreviousReviewId())
	assert.Equal(t, "args.amount", edited.GetChanges()[0].GetField())

	followed, err := woken()
	require.NoError(t, err)
	assert.Equal(t, `{"amount":50}`, followed.GetCall().GetArgsJson())
	repeat, err := g.edit(g.lee, r, `{"amount": 5e1}`)
	require.NoError(t, err)
	assert.Equal(t, edited.GetId(), repeat.GetId())

	original := g.verify(refund("r", 240))
	expect(t, original, deny, "approved_with_edits")
	assert.Equal(t, edited.GetId(), original.GetReview().GetId())
	expect(t, g.verify(refund("r", 50)), allow, "approved")
}

func TestApprove_Edit_GainsEntriesAndHasOnlyTheEditorsVote(t *testing.T) {
	g := startWith(t, editableRefund, withSpeed)
	sam := g.Reviewer("sam")
	r := g.mustVote(sam, g.open(refund("r", 2000)))
	edited, err := g.edit(g.lee, r, `{"amount": 50}`)
	require.NoError(t, err)
	assert.Len(t, edited.GetVotes(), 1)
	for _, amount := range []int{2000, 50} {
		resp := g.verify(refund("r", amount))
		expect(t, resp, needsReview, "large", overThreshold)
		assert.Equal(t, edited.GetId(), resp.GetReview().GetId())
	}
	_, err = g.vote(g.Reviewer("kim"), r)
	refused(t, err, codes.FailedPrecondition, "REVIEW_ENDED")

	raised, err := g.edit(g.lee, g.open(refund("s", 240)), `{"amount": 2000}`)
	require.NoError(t, err)
	assert.Equal(t, approval.Pending, raised.GetStatus())
	g.mustVote(sam, raised)
	expect(t, g.verify(refund("s", 2000)), allow, "approved")
}

func TestApprove_EditThatIsNotOffered_LeavesTheReviewUnchanged(t *testing.T) {
	g := startWith(t, editableRefund, withSpeed)
	r := g.open(withArgs(refund("r", 0), `{"amount": 240, "to": "a", "speed": "slow"}`))
	for args, reason := range map[string]string{
		`{"amount": 240, "to": "b", "speed": "slow"}`:            "NOT_EDITABLE",
		`{"amount": 240, "speed": "slow"}`:                       "NOT_EDITABLE",
		`{"amount": 240, "to": "a", "speed": "slow", "more": 1}`: "NOT_EDITABLE",
		`{"amount": 240, "to": "a", "speed": "warp"}`:            "NOT_EDITABLE",
		`{"amount": 240, "to": "a"}`:                             "NOT_EDITABLE",
		`{"amount": 9000, "to": "a", "speed": "slow"}`:           "EDIT_DENIED",
	} {
		_, err := g.edit(g.lee, r, args)
		refused(t, err, codes.FailedPrecondition, reason)
	}
	assert.Equal(t, r.String(), g.reread(r).String())

	same, err := g.edit(g.lee, r, `{"to": "a", "amount": 240.0, "speed": "slow"}`)
	require.NoError(t, err)
	assert.Equal(t, r.GetId(), same.GetId(), "the same args are no edit")
}

func TestApprove_EditWithoutRequestID_IsRefused(t *testing.T) {
	g := startWith(t, editableRefund, withSpeed)
	r := g.open(refund("", 240))
	assert.Empty(t, r.GetEditable())
	_, err := g.edit(g.lee, r, `{"amount": 50}`)
	refused(t, err, codes.FailedPrecondition, "NOT_EDITABLE")
}

func TestReject_EditedReview_BarsEveryFormOfTheCall(t *testing.T) {
	g := startWith(t, editableRefund+`
preconditions contains "state.status"
preconditions contains "state.dispute_hold" if input.args.amount > 500`, withSpeed)
	edited, err := g.edit(g.lee, g.open(refund("r", 600)), `{"amount": 200}`)
	require.NoError(t, err)
	g.reject(edited)
	expect(t, g.verify(refund("new", 200)), deny, "rejected")
	expect(t, g.verify(refund("new", 600)), deny, "rejected")
}
