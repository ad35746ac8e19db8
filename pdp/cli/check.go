package cli

import (
	"context"
	"errors"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/client"
	"github.com/assent-pdp/assent/pdp/internal/identity"
)

type checkCmd struct {
	callFlags
	DryRun bool `help:"Ask the policy alone: open no review and log nothing."`
	Wait   bool `help:"If the call needs review, wait for the answer."`
	connection
}

func (*checkCmd) Help() string {
	return exitStatusHelp + example(
		"assent check call.json --wait",
		`assent check --actor agent-a --role support --tool create_refund --resource invoice-42 \`,
		`  --args '{"amount": 240}' --state '{"status": "paid", "dispute_hold": false}'`)
}

func (c *checkCmd) Run(ctx context.Context) error {
	request := new(assentv1.CheckRequest)
	call, err := c.read(ctx, request)
	if err != nil {
		return err
	}
	request.Call, request.DryRun = call, request.DryRun || c.DryRun
	if request.DryRun && c.Wait {
		return errors.New("a dry run opens no review to wait for: drop --wait or the dry run")
	}
	return c.as(ctx, identity.Runner, func(server *client.Client) error {
		reply, err := server.Policy.Check(ctx, request)
		for err == nil && c.Wait && reply.GetDecision() == assentv1.Decision_DECISION_NEEDS_REVIEW {
			reply, err = afterReview(ctx, server, request, reply)
		}
		if err != nil {
			return err
		}
		return c.showDecision(reply, nil)
	})
}

// afterReview waits for the review in reply, and gives the answer that follows it.
func afterReview(ctx context.Context, server *client.Client, request *assentv1.CheckRequest, reply *assentv1.CheckResponse) (*assentv1.CheckResponse, error) {
	remark("Waiting for review %s%s", reply.GetReview().GetId(), prefixed(": ", reply.GetReview().GetUrl()))
	review, err := server.WaitReview(ctx, reply.GetReview().GetId())
	if err != nil {
		return nil, err
	}
	switch status := review.GetStatus(); {
	case status == assentv1.ReviewStatus_REVIEW_STATUS_APPROVED, status == assentv1.ReviewStatus_REVIEW_STATUS_REJECTED,
		status == assentv1.ReviewStatus_REVIEW_STATUS_SUPERSEDED && review.GetNextReviewId() == "":
		return server.Policy.Check(ctx, request)
	default:
		// To check again would reopen what has ended, or end a newer review with our older state.
		reply.Decision, reply.Reasons, reply.Review = assentv1.Decision_DECISION_DENY, review.GetEnding().GetReasons(), review
		return reply, nil
	}
}
