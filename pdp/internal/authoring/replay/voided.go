package replay

import (
	"context"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/approval"
)

// maxListed bounds the pending reviews that a report names, and also the approved ones.
const maxListed = 1000

// Voided is the live reviews that an activation would end.
type Voided struct {
	Pending  int64 `json:"pending"`
	Approved int64 `json:"approved"`
	// Reviews are the oldest of each kind.
	Reviews []LiveReview `json:"reviews"`
}

// LiveReview is a review that is pending, or approved and not yet used.
type LiveReview struct {
	ID       string `json:"id"`
	Approved bool   `json:"approved"`
	Tool     string `json:"tool"`
	Resource string `json:"resource"`
	Actor    string `json:"actor"`
}

func (v *Voided) list(ctx context.Context, audit assentv1.AuditServiceClient) error {
	request := &assentv1.ListLiveReviewsRequest{PageSize: 200}
	for {
		reply, err := audit.ListLiveReviews(ctx, request)
		if err != nil {
			return err
		}
		for _, review := range reply.GetReviews() {
			approved, count := review.GetStatus() == approval.Approved, &v.Pending
			if approved {
				count = &v.Approved
			}
			*count++
			if *count <= maxListed {
				c := review.GetCall()
				v.Reviews = append(v.Reviews,
					LiveReview{review.GetId(), approved, c.GetTool(), cut(c.GetResource()), c.GetActor().GetId()})
			}
		}
		request.PageToken = reply.GetNextPageToken()
		if request.GetPageToken() == "" {
			return nil
		}
	}
}
