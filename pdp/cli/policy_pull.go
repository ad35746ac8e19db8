package cli

import (
	"context"
	"fmt"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/client"
	"github.com/assent-pdp/assent/pdp/internal/authoring/rollout"
	"github.com/assent-pdp/assent/pdp/internal/identity"
)

type policyPullCmd struct {
	Dir string `arg:"" help:"A folder that is new or empty."`
	policyVersion
	connection
}

func (*policyPullCmd) Help() string {
	return "The files are those that were pushed, signature included. " +
		"To go back, pull an earlier version and push it.\n\n" +
		example("assent policy pull ./policies", "assent policy pull ./earlier --version VERSION")
}

func (c *policyPullCmd) Run(ctx context.Context) error {
	return c.as(ctx, identity.Admin, func(server *client.Client) error {
		reply, err := server.Admin.GetPolicy(ctx, &assentv1.GetPolicyRequest{Version: c.Version})
		if err != nil {
			return err
		}
		if err := rollout.Save(c.Dir, reply.GetSource().GetFiles()); err != nil {
			return fmt.Errorf("nothing was saved in %s: %w", c.Dir, err)
		}
		reply.Source = nil
		return c.show(reply, func(p *page) {
			drawPolicyStatus(p, reply)
			p.line("Its files are in %s.", c.Dir)
		})
	})
}
