package service_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/durationpb"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/approval"
	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/pdptest"
)

const financeAndTwo = `
allow := true
review contains {"code": "finance", "message": "Money.", "approvers": ["group:finance"], "approval_ttl": "1m"}
review contains {"code": "two", "message": "Two people.", "quorum": 2, "review_ttl": "2h"}`

func TestApprove_FinanceOnceAndAnyoneTwice_IsTwoPeople(t *testing.T) {
	g := startWith(t, financeAndTwo)
	r := g.open(refund("r", 1))
	assert.Equal(t, 2*time.Hour, r.GetExpiresAt().AsTime().Sub(r.GetCreatedAt().AsTime()))
	for range 2 {
		after := g.mustVote(g.lee, r)
		assert.Len(t, after.GetVotes(), 1)
		assert.EqualValues(t, 1, after.GetVotesNeeded())
	}
	expect(t, g.verify(refund("r", 1)), needsReview, "finance", "two")

	g.Advance(time.Hour)
	r = g.mustVote(g.Reviewer("fay", "finance"), r)
	assert.Equal(t, approval.Approved, r.GetStatus())
	assert.Equal(t, time.Hour+time.Minute, r.GetExpiresAt().AsTime().Sub(r.GetCreatedAt().AsTime()))
	_, err := g.vote(g.Reviewer("sam"), r)
	refused(t, err, codes.FailedPrecondition, "ALREADY_APPROVED")
	expect(t, g.verify(refund("r", 1)), allow, "approved")
	assert.Len(t, g.mustVote(g.lee, r).GetVotes(), 2, "a repeated vote is no error, even after use")
}

func TestApprove_TwoPeopleButNoneFromFinance_StaysPending(t *testing.T) {
	g := startWith(t, financeAndTwo)
	r := g.mustVote(g.lee, g.open(refund("r", 1)))
	assert.Equal(t, approval.Pending, g.mustVote(g.Reviewer("sam"), r).GetStatus())
}

func TestApprove_WhoMayAnswer(t *testing.T) {
	for _, c := range []struct {
		approvers, who string
		may            bool
	}{
		{``, "sam", true},
		{``, "dana", false},
		{``, "Dana", false},
		{``, "agent-a", false},
		{`"group:finance"`, "sam", true},
		{`"group:finance"`, "dana", false},
		{`"group:legal"`, "sam", false},
		{`"requester"`, "dana", true},
		{`"requester"`, "sam", false},
		{`"user:dana"`, "dana", true},
		{`"user:agent-a"`, "agent-a", true},
		{`"user:finance"`, "sam", false},
	} {
		t.Run(c.approvers+" "+c.who, func(t *testing.T) {
			approvers := ""
			if c.approvers != "" {
				approvers = `, "approvers": [` + c.approvers + `]`
			}
			g := startWith(t, "allow := true\n"+`review contains {"code": "c", "message": "m"`+approvers+`}`)
			r, who := g.open(refund("r", 1)), g.Reviewer(c.who, "finance")
			list, err := who.ListReviews(t.Context(), &assentv1.ListReviewsRequest{})
			require.NoError(t, err)
			assert.Equal(t, c.may, len(list.GetReviews()) == 1)

			_, getErr := who.GetReview(t.Context(), &assentv1.GetReviewRequest{ReviewId: r.GetId()})
			_, voteErr := g.vote(who, r)
			_, rejectErr := who.Reject(t.Context(), &assentv1.RejectRequest{ReviewId: r.GetId(), Rationale: "No."})
			for _, err := range []error{getErr, voteErr, rejectErr} {
				if c.may {
					require.NoError(t, err)
				} else {
					refused(t, err, codes.PermissionDenied, "NOT_AN_APPROVER")
				}
			}
		})
	}
}

func TestApprove_WrongDigestOrBlankRationale_IsRefused(t *testing.T) {
	g := start(t)
	r, other := g.open(refund("r", 240)), g.open(refund("s", 2400))
	_, err := g.lee.Approve(t.Context(),
		&assentv1.ApproveRequest{ReviewId: other.GetId(), Digest: r.GetDigest(), Rationale: "Yes."})
	refused(t, err, codes.FailedPrecondition, "DIGEST_MISMATCH")
	_, err = g.lee.Approve(t.Context(),
		&assentv1.ApproveRequest{ReviewId: r.GetId(), Digest: r.GetDigest(), Rationale: " \n"})
	refused(t, err, codes.InvalidArgument, "BAD_REQUEST")
	assert.Empty(t, g.reread(r).GetVotes())
}

func TestApprove_PolicyNoLongerActive_IsRefused(t *testing.T) {
	g := start(t)
	r := g.open(refund("r", 240))
	g.Push(pdptest.Rego(reviewAll))
	_, err := g.vote(g.lee, r)
	refused(t, err, codes.FailedPrecondition, "REVIEW_ENDED")
	assert.ErrorContains(t, err, "policy_changed")
}

const ownerCannotVote = reviewAll + `
preconditions contains "state.status"
ineligible contains {"code": "own_account", "message": "It is your account."} if input.state.owner == input.reviewer.id`

func TestApprove_Ineligible_IsRefusedWithThePolicysReason(t *testing.T) {
	g := startWith(t, ownerCannotVote, withOwner)
	r := g.open(withState(refund("r", 1), `{"status": "paid", "owner": "lee"}`))
	_, err := g.vote(g.lee, r)
	refused(t, err, codes.PermissionDenied, "INELIGIBLE")
	assert.ErrorContains(t, err, "own_account")
	assert.Equal(t, approval.Approved, g.mustVote(g.Reviewer("sam"), r).GetStatus())
}

func TestVerify_VoterHasLostTheRight_RequirementsChanged(t *testing.T) {
	replaceFay := func(roles ...identity.Role) func(*gate) string {
		return func(g *gate) string {
			require.NoError(g.t, identity.RemovePrincipal(g.Config.DataDir, "fay"))
			if len(roles) > 0 {
				_, err := identity.AddToken(g.Config.DataDir, "fay", roles, nil)
				require.NoError(g.t, err)
			}
			g.Directory.Authenticate(g.Token("newcomer", identity.Reviewer)) // loads the file now
			return `{"status": "paid"}`
		}
	}
	for name, lose := range map[string]func(*gate) (state string){
		"removed":           replaceFay(),
		"out of the group":  replaceFay(identity.Reviewer),
		"no longer reviews": replaceFay(identity.Auditor),
		"ineligible":        func(*gate) string { return `{"status": "paid", "owner": "fay"}` },
	} {
		t.Run(name, func(t *testing.T) {
			g := startWith(t, ownerCannotVote+"\n"+`review contains {"code": "finance", "message": "m", "approvers": `+
				`["group:finance"]}`, withOwner)
			g.mustVote(g.Reviewer("fay", "finance"), g.open(refund("r", 1)))
			expect(t, g.verify(withState(refund("r", 1), lose(g))), needsReview, "always", "finance",
				"requirements_changed")
		})
	}
}

// wait starts a WaitReview, and gives a function that awaits its answer.
func (g *gate) wait(r *assentv1.Review) func() (*assentv1.Review, error) {
	var (
		resp *assentv1.WaitReviewResponse
		err  error
		done = make(chan struct{})
	)
	go func() {
		defer close(done)
		resp, err = g.runner.WaitReview(g.t.Context(), &assentv1.WaitReviewRequest{ReviewId: r.GetId()})
	}()
	g.reread(r) // gives the wait a head start; it must work either way
	return func() (*assentv1.Review, error) { <-done; return resp.GetReview(), err }
}

func TestWaitReview_WakesOnEveryEnd(t *testing.T) {
	for status, cause := range map[assentv1.ReviewStatus]func(*gate, *assentv1.Review){
		approval.Approved:   func(g *gate, r *assentv1.Review) { g.mustVote(g.lee, r) },
		approval.Rejected:   func(g *gate, r *assentv1.Review) { g.reject(r) },
		approval.Expired:    func(g *gate, _ *assentv1.Review) { g.Advance(24 * time.Hour) },
		approval.Superseded: func(g *gate, _ *assentv1.Review) { g.Push(pdptest.Rego(reviewAll)) },
	} {
		t.Run(status.String(), func(t *testing.T) {
			g := start(t)
			r := g.open(refund("r", 240))
			woken := g.wait(r)
			cause(g, r)
			after, err := woken()
			require.NoError(t, err)
			assert.Equal(t, status, after.GetStatus())
		})
	}
}

func TestWaitReview_TimeoutOrShutdown_Returns(t *testing.T) {
	g := start(t)
	r := g.open(refund("r", 240))
	resp, err := g.runner.WaitReview(t.Context(),
		&assentv1.WaitReviewRequest{ReviewId: r.GetId(), Timeout: durationpb.New(0)})
	require.NoError(t, err)
	assert.Equal(t, approval.Pending, resp.GetReview().GetStatus())

	woken := g.wait(r)
	g.Service.Drain()
	_, err = woken()
	refused(t, err, codes.Unavailable, "SHUTTING_DOWN")
}

func TestListReviews_PagesByDeadline_AcrossAPersonsGroups(t *testing.T) {
	g := startWith(t, `
allow := true
review contains {"code": "c", "message": "m", "approvers": input.args.to, "review_ttl": input.args.ttl}`,
		`"*": {args: {required: [to, ttl]}}`)
	var wanted []string
	for i, to := range []string{
		`"group:a"`, `"group:b"`, `"group:c"`, `"group:a", "group:b"`, `"user:fay"`, `"group:a"`,
	} {
		r := g.open(with(refund(fmt.Sprint(i), 0), func(c *assentv1.Call) {
			c.Tool, c.Actor.Id, c.ArgsJson = fmt.Sprint("tool",
				i%2), fmt.Sprint("actor", i%3), fmt.Sprintf(`{"to": [%s], "ttl": "%dh"}`, to, 9-i)
		}))
		wanted = append(wanted, r.GetId())
	}
	fay := g.Reviewer("fay", "a", "b")
	list := func(req *assentv1.ListReviewsRequest) (ids []string) {
		for req.PageSize = 2; ; {
			resp, err := fay.ListReviews(t.Context(), req)
			require.NoError(t, err)
			for _, r := range resp.GetReviews() {
				ids = append(ids, r.GetId())
			}
			if req.PageToken = resp.GetNextPageToken(); req.GetPageToken() == "" {
				return ids
			}
		}
	}
	assert.Equal(t, []string{wanted[5], wanted[4], wanted[3], wanted[1], wanted[0]},
		list(&assentv1.ListReviewsRequest{}))
	assert.Equal(t, []string{wanted[4], wanted[0]}, list(&assentv1.ListReviewsRequest{Tool: "tool0"}))
	assert.Equal(t, []string{wanted[3]}, list(&assentv1.ListReviewsRequest{Tool: "tool1", Actor: "actor0"}))

	g.Advance(5 * time.Hour)
	assert.Equal(t, []string{wanted[3], wanted[1], wanted[0]}, list(&assentv1.ListReviewsRequest{}))
	require.NoError(t, g.Ledger.Sweep(t.Context()))
	assert.Equal(t, []string{wanted[4], wanted[5]}, list(&assentv1.ListReviewsRequest{Status: approval.Expired}))
}

func TestVerify_IneligibleFailsToEvaluate_DeniesAndKeepsTheApproval(t *testing.T) {
	g := startWith(t, reviewAll+`
preconditions contains "state.status"
ineligible contains "Never." if 1 / input.state.divisor < 0`,
		`create_refund: {state: {properties: {status: {type: string}, divisor: {type: number, default: 1}}}}`)
	g.approved(refund("r", 1))
	expect(t, g.verify(withState(refund("r", 1), `{"status": "paid", "divisor": 0}`)), deny, "policy_error")
	expect(t, g.verify(refund("r", 1)), allow, "approved")
}

func TestGetReview_RequestWentOnToOtherReviewers_ShowsOnlyThatItDid(t *testing.T) {
	g := startWith(t, `
allow := true
deny contains sprintf("%v", [input.args]) if input.args.denied
review contains {"code": "c", "message": sprintf("%v", [input.args]), "approvers": [input.args.to]}`,
		`create_refund: {args: {required: [to], properties: {denied: {type: boolean}}}}`)
	mine := g.open(withArgs(refund("r", 0), `{"to": "user:lee", "text": "for lee"}`))
	g.check(withArgs(refund("r", 0), `{"to": "user:lee", "denied": true, "text": "changed"}`))
	g.check(withArgs(refund("r", 0), `{"to": "user:lee", "denied": true, "text": "private"}`))
	theirs := withArgs(refund("r", 0), `{"to": "group:hr", "text": "private"}`)
	g.mustVote(g.Reviewer("hal", "hr"), g.open(theirs))
	g.verify(theirs)

	resp, err := g.lee.GetReview(t.Context(), &assentv1.GetReviewRequest{ReviewId: mine.GetId()})
	require.NoError(t, err)
	assert.Equal(t, kinds(g.trace(&assentv1.GetTraceRequest{RequestId: "r"})), kinds(resp.GetTrace()))
	assert.Contains(t, fmt.Sprint(resp.GetTrace()), "for lee")
	assert.NotContains(t, resp.String(), "private")
	assert.NotContains(t, resp.String(), "Looks right")
}
