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
)

// maxRounds bounds how often one call is evaluated because the policy or its review moved meanwhile.
const maxRounds = 16

var errUnsettled = fault(codes.Unavailable, "UNSETTLED", "the policy or the review kept changing: try again")

// question is one call on its way to an answer.
type question struct {
	call    *call.Call // as it was sent, secrets and all
	attempt *approval.Attempt

	rounds   int
	policy   *activePolicy
	masked   call.Masked
	proposal *approval.Proposal
	answer   *approval.Answer
}

func (q *question) evaluate(p *activePolicy, now time.Time) {
	var verdict approval.Verdict
	q.masked, verdict = p.evaluate(q.call, now)
	q.policy, q.proposal = p, approval.Propose(q.masked, verdict, now)
	q.proposal.Attempt = q.attempt
}

// decide answers questions in order. Policy runs here, on the caller's goroutine; the ledger then
// decides, or says what has moved meanwhile, and that question goes round again.
func (s *Service) decide(ctx context.Context, questions ...*question) error {
	for asked := len(questions); ; {
		p, err := s.activePolicy(ctx)
		if err != nil {
			return err
		}
		size := 0
		for _, q := range questions {
			if err := ctx.Err(); err != nil {
				return err
			}
			if q.policy != p {
				q.evaluate(p, s.ledger.Now())
			}
			size += q.proposal.Size()
		}

		err = s.ledger.Do(ctx, decisionCommand(questions, size))
		var (
			unvetted *approval.VotersUnvetted
			refusal  *approval.Refusal
		)
		if !errors.Is(err, approval.ErrPolicyMoved) && !errors.As(err, &unvetted) && !errors.As(err, &refusal) {
			return err
		}
		questions = questions[slices.IndexFunc(questions, func(q *question) bool { return q.answer == nil }):]
		q := questions[0]
		switch q.rounds++; {
		case refusal != nil && asked > 1:
			refusal.Message = fmt.Sprintf("calls[%d]: %s; the calls before it were decided", asked-len(questions), refusal.Message)
			return refusal
		case refusal != nil:
			return refusal
		case q.rounds == maxRounds:
			return errUnsettled
		case unvetted != nil:
			s.vet(q, unvetted.Review)
		}
	}
}

func decisionCommand(questions []*question, size int) ledger.Command {
	return ledger.Command{
		Size:  size,
		Quiet: questions[0].attempt == nil,
		Expect: func(tx *ledger.Tx) {
			for _, q := range questions {
				tx.Expect(q.proposal)
			}
		},
		Apply: func(tx *ledger.Tx) (err error) {
			for _, q := range questions {
				if q.answer, err = tx.Decide(q.proposal); err != nil {
					return err
				}
			}
			return nil
		},
	}
}

// vet finds the voters who could not cast the same vote now.
func (s *Service) vet(q *question, review *assentv1.Review) {
	vetting := approval.Vetting{ReviewID: review.GetId(), Votes: len(review.GetVotes())}
	for _, vote := range review.GetVotes() {
		who := s.voter(vote)
		if !who.Has(identity.Reviewer) || !asReviewer(who).KeepsVote(review) {
			vetting.Lost = append(vetting.Lost, vote.GetReviewer())
			continue
		}
		switch reasons := q.policy.Ineligible(q.masked, who.ID, who.Groups, s.ledger.Now()); {
		case len(reasons) == 0:
		case reasons[0].GetCode() == approval.CodePolicyError:
			q.proposal.Fail(reasons) // which denies, and keeps the approval
		default:
			vetting.Lost = append(vetting.Lost, vote.GetReviewer())
		}
	}
	q.proposal.Vetting = vetting
}
