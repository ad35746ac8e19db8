package service

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/grpc/codes"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/approval"
	"github.com/assent-pdp/assent/pdp/internal/call"
	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/internal/ledger"
	"github.com/assent-pdp/assent/pdp/internal/policy"
)

// maxRounds bounds how often one call is evaluated because the policy or its review moved meanwhile.
const maxRounds = 16

var errUnsettled = newError(codes.Unavailable, "UNSETTLED", "the policy or the review kept changing: try again")

// errBusy answers a call whose evaluation got no processor. That says nothing about the call, so it is no denial.
var errBusy = newError(codes.ResourceExhausted, "OVERLOADED",
	"the server was too busy to evaluate the policy: try again shortly")

// pendingCall is a call that is being decided.
type pendingCall struct {
	sent    *call.Call
	attempt *approval.Attempt

	rounds   int
	policy   *activePolicy
	masked   call.Masked
	proposal *approval.Proposal
	answer   *approval.Answer
	// votersAt is the version of access under which the proposal's voters were checked.
	votersAt accessVersion
}

func (c *pendingCall) evaluate(p *activePolicy, now time.Time) error {
	var verdict approval.Verdict
	c.masked, verdict = p.evaluate(c.sent, now)
	if policy.IsBusy(verdict.Faults) {
		return errBusy
	}
	c.policy, c.proposal = p, approval.Propose(c.masked, verdict, now)
	c.proposal.Attempt = c.attempt
	return nil
}

// decide answers calls in order. The policy runs here, on the caller's goroutine, and then the ledger
// decides. If the policy or the review has changed in between, that call is evaluated again.
func (s *Service) decide(ctx context.Context, who *identity.Principal, calls ...*pendingCall) error {
	for asked := len(calls); ; {
		if err := s.awaitResumed(ctx); err != nil {
			return err
		}
		p, err := s.activePolicy(ctx)
		if err != nil {
			return err
		}
		size := 0
		for _, c := range calls {
			if err := ctx.Err(); err != nil {
				return err
			}
			if c.policy != p {
				if err := c.evaluate(p, s.ledger.Now()); err != nil {
					return err
				}
				// Checking the voters now spares an approved call a second visit to the ledger.
				if review := s.ledger.VotedReview(c.proposal); review != nil && p.problems == nil {
					_ = s.checkVoters(c, review) // a fault counts only if the ledger asks
				}
			}
			size += c.proposal.Size()
		}

		err = s.doAs(ctx, who, identity.Runner, decisionCommand(calls, size))
		var (
			unchecked *approval.VotersUnchecked
			refusal   *approval.Refusal
		)
		if !errors.Is(err, approval.ErrPolicyMoved) && !errors.As(err, &unchecked) && !errors.As(err, &refusal) {
			return err
		}
		calls = calls[slices.IndexFunc(calls, func(c *pendingCall) bool { return c.answer == nil }):]
		c := calls[0]
		c.rounds++
		switch {
		case refusal != nil && asked > 1:
			refusal.Message = fmt.Sprintf("calls[%d]: %s; the calls before it were decided", asked-len(calls),
				refusal.Message)
			return refusal
		case refusal != nil:
			return refusal
		case c.rounds == maxRounds:
			return errUnsettled
		case unchecked != nil:
			faults := s.checkVoters(c, unchecked.Review)
			if policy.IsBusy(faults) {
				return errBusy
			}
			if faults != nil {
				c.proposal.Fail(faults) // which denies, and keeps the approval
			}
		}
	}
}

func decisionCommand(calls []*pendingCall, size int) ledger.Command {
	return ledger.Command{
		Size:     size,
		DeferLog: calls[0].attempt == nil,
		Apply: func(tx *ledger.Tx) (err error) {
			for _, c := range calls {
				if c.votersAt != accessVersionOf(tx.Head()) {
					c.proposal.VoterCheck = approval.VoterCheck{} // so the ledger asks for another, if it needs one
				}
				if c.answer, err = tx.Decide(c.proposal); err != nil {
					return err
				}
			}
			return nil
		},
	}
}

// checkVoters finds the voters who could not cast the same vote now, or says why the policy cannot tell.
func (s *Service) checkVoters(c *pendingCall, review *assentv1.Review) (faults []*assentv1.Reason) {
	check := approval.VoterCheck{ReviewID: review.GetId()}
	c.votersAt = s.access.current.Load().version // before the directory is read, which is then at least as new
	for _, vote := range review.GetVotes() {
		check.Voters = append(check.Voters, vote.GetReviewer())
		who := s.voter(vote)
		if !who.Has(identity.Reviewer) || !asReviewer(who).KeepsVote(review) {
			check.Lost = append(check.Lost, vote.GetReviewer())
			continue
		}
		reasons := c.policy.Ineligible(c.masked, who.ID, who.Groups, s.ledger.Now())
		switch {
		case len(reasons) == 0:
		case reasons[0].GetCode() == approval.CodePolicyError:
			return reasons
		default:
			check.Lost = append(check.Lost, vote.GetReviewer())
		}
	}
	c.proposal.VoterCheck = check
	return nil
}
