package cli

import (
	"context"
	"errors"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/client"
	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/internal/words"
)

type reportCmd struct {
	PermitID  string `arg:"" optional:"" help:"The permit."`
	AttemptID string `placeholder:"ID" help:"Or the attempt that it was issued to."`
	Outcome   string `required:"" enum:"succeeded,failed,not-executed,conflict,unknown" placeholder:"OUTCOME" help:"One of ${enum}."`
	Detail    string `placeholder:"TEXT" help:"Anything worth keeping in the log."`
	connection
}

func (*reportCmd) Help() string {
	return "Report not-executed or conflict only if the write did not land and no longer can: " +
		"they free the request to be decided afresh. After a timeout, report unknown.\n\n" +
		example("assent report PERMIT_ID --outcome succeeded",
			"assent report --attempt-id try-1 --outcome conflict --detail 'billing answered 412'")
}

func (c *reportCmd) Run(ctx context.Context) error {
	if (c.PermitID == "") == (c.AttemptID == "") {
		return errors.New("name the permit once: by its id, or with --attempt-id")
	}
	return c.as(ctx, identity.Runner, func(server *client.Client) error {
		reply, err := server.Policy.Report(ctx, &assentv1.ReportRequest{
			PermitId:  c.PermitID,
			AttemptId: c.AttemptID,
			Outcome:   words.FromFlag[assentv1.Outcome](c.Outcome),
			Detail:    c.Detail,
		})
		if err != nil {
			return err
		}
		return c.show(reply, func(p *page) {
			p.line("Reported permit %s as %s.", reply.GetPermit().GetId(), words.Flag(reply.GetPermit().GetOutcome()))
		})
	})
}
