package cli

import (
	"context"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/client"
	"github.com/assent-pdp/assent/pdp/internal/identity"
)

type reviewOpenCmd struct {
	ReviewID string `arg:"" optional:"" help:"The review to show first. Default: the inbox."`
	connection
}

func (*reviewOpenCmd) Help() string {
	return "Until it is used, the link is as good as your token: keep it from agents.\n\n" +
		example("assent review open", "assent review open REVIEW_ID")
}

func (c *reviewOpenCmd) Run(ctx context.Context) error {
	return c.as(ctx, identity.Reviewer, func(server *client.Client) error {
		link, err := server.SignIn.CreateSignInLink(ctx, &assentv1.CreateSignInLinkRequest{ReviewId: c.ReviewID})
		if err != nil {
			return err
		}
		if !c.JSON {
			defer remark("Open it in a browser. It works once, and expires %s.", fromNow(link.GetExpiresAt()))
		}
		return c.show(link, func(p *page) { p.line("%s", link.GetUrl()) })
	})
}
