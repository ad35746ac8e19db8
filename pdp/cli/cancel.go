package cli

import (
	"context"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/client"
	"github.com/assent-pdp/assent/pdp/internal/identity"
)

type cancelCmd struct {
	ReviewID string `arg:"" help:"Any review of the request."`
	connection
}

func (*cancelCmd) Help() string {
	return "It works after approval too, until the approval is used.\n\n" + example("assent cancel REVIEW_ID")
}

func (c *cancelCmd) Run(ctx context.Context) error {
	return c.as(ctx, identity.Runner, func(server *client.Client) error {
		reply, err := server.Policy.Cancel(ctx, &assentv1.CancelRequest{ReviewId: c.ReviewID})
		if err != nil {
			return err
		}
		return c.show(reply, func(p *page) { drawHeading(p, reply.GetReview()) })
	})
}
