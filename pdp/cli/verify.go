package cli

import (
	"cmp"
	"context"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/client"
	"github.com/assent-pdp/assent/pdp/internal/identity"
)

// verifyCmd has no --wait: after a wait the state must be read again, which only the caller can do.
type verifyCmd struct {
	callFlags
	AttemptID string `placeholder:"ID" help:"Names this execution, so that a lost reply can be fetched again."`
	Audience  string `placeholder:"NAME" help:"The receiver that will check the permit; adds a signed token."`
	connection
}

func (*verifyCmd) Help() string {
	return "An allow spends the approval and the budgets. " +
		"Read the state just before, and run the effect just after.\n\n" +
		exitStatusHelp + example("assent verify call.json --attempt-id try-1 && ./refund.sh")
}

func (c *verifyCmd) Run(ctx context.Context) error {
	request := new(assentv1.VerifyRequest)
	call, err := c.read(ctx, request)
	if err != nil {
		return err
	}
	request.Call = call
	request.AttemptId = cmp.Or(c.AttemptID, request.AttemptId)
	request.Audience = cmp.Or(c.Audience, request.Audience)
	return c.as(ctx, identity.Runner, func(server *client.Client) error {
		reply, err := server.Policy.Verify(ctx, request)
		if err != nil {
			return err
		}
		return c.showDecision(reply, reply.GetPermit())
	})
}
