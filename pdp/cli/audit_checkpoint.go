package cli

import (
	"context"
	"strings"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/client"
	"github.com/assent-pdp/assent/pdp/internal/identity"
)

type auditCheckpointCmd struct{ connection }

func (*auditCheckpointCmd) Help() string {
	return "Keep it where the server's operators cannot reach. " +
		"`audit verify --checkpoint` then shows that the log still goes on from it.\n\n" +
		example("assent audit checkpoint > monday.checkpoint")
}

func (c *auditCheckpointCmd) Run(ctx context.Context) error {
	return c.showCheckpoint(ctx, (*assentv1.GetCheckpointResponse).GetCheckpoint)
}

type auditKeyCmd struct{ connection }

func (*auditKeyCmd) Help() string {
	return "Take it once, from a server that you trust, and keep it. It never changes.\n\n" +
		example("assent audit key > assent.pub")
}

func (c *auditKeyCmd) Run(ctx context.Context) error {
	return c.showCheckpoint(ctx, (*assentv1.GetCheckpointResponse).GetPublicKey)
}

// showCheckpoint prints one part of a new checkpoint, or with --json all of it.
func (c *connection) showCheckpoint(ctx context.Context, part func(*assentv1.GetCheckpointResponse) string) error {
	return c.as(ctx, identity.Auditor, func(server *client.Client) error {
		reply, err := server.Audit.GetCheckpoint(ctx, &assentv1.GetCheckpointRequest{})
		if err != nil {
			return err
		}
		return c.show(reply, func(p *page) {
			for line := range strings.Lines(part(reply)) {
				p.line("%s", strings.TrimSuffix(line, "\n"))
			}
		})
	})
}
