package shell

import (
	"context"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/client"
)

// CheckAfterReview waits for the review in a reply to Check, and returns the answer that follows from it.
func CheckAfterReview(
	ctx context.Context, server *client.Client, request *assentv1.CheckRequest, reply *assentv1.CheckResponse,
) (*assentv1.CheckResponse, error) {
	review, err := server.WaitReview(ctx, reply.GetReview().GetId())
	if err != nil {
		return nil, err
	}
	status := review.GetStatus()
	switch {
	case status == assentv1.ReviewStatus_REVIEW_STATUS_APPROVED,
		status == assentv1.ReviewStatus_REVIEW_STATUS_REJECTED,
		status == assentv1.ReviewStatus_REVIEW_STATUS_SUPERSEDED && review.GetNextReviewId() == "":
		return server.Policy.Check(ctx, request)
	default:
		// Checking again would reopen a review that has ended, or supersede a newer one with our older state.
		reply.Decision = assentv1.Decision_DECISION_DENY
		reply.Reasons, reply.Review = review.GetEnding().GetReasons(), review
		return reply, nil
	}
}
