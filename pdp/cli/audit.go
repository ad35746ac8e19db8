package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/client"
	"github.com/assent-pdp/assent/pdp/internal/audit"
	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/internal/words"
)

type auditCmd struct {
	List       auditListCmd       `cmd:"" help:"List the log's entries, oldest first."`
	Checkpoint auditCheckpointCmd `cmd:"" help:"Print the log's size and root, signed, to keep elsewhere."`
	Key        auditKeyCmd        `cmd:"" help:"Print the public key that verifies the log."`
	Export     auditExportCmd     `cmd:"" help:"Write the log as JSON Lines, which outsiders can verify."`
	Verify     auditVerifyCmd     `cmd:"" help:"Check that nothing in a server's log, or an export, was changed."`
	Prune      auditPruneCmd      `cmd:"" help:"Erase what old entries say, for good. The log still verifies."`
}

func (*auditCmd) Help() string {
	return example("assent audit list --since 1h", "assent audit verify --public-key assent.pub")
}

type auditListCmd struct {
	Since      timeFlag `placeholder:"TIME" help:"Only from this time: 90m (ago), 2026-01-31 (UTC) or 2026-01-31T09:00:00+01:00."`
	Until      timeFlag `placeholder:"TIME" help:"Only before this time."`
	Actor      string   `env:"ASSENT_ONLY_ACTOR" placeholder:"ID" help:"Only about this actor's requests."`
	Tool       string   `env:"ASSENT_ONLY_TOOL" placeholder:"NAME" help:"Only about calls of this tool."`
	Decision   string   `default:"any" enum:"any,allow,needs-review,deny" help:"Only decisions with this answer: ${enum}."`
	Reason     string   `placeholder:"CODE" help:"Only decisions and endings with this reason."`
	StartIndex int64    `placeholder:"N" help:"Start at this entry."`
	Limit      uint     `placeholder:"N" help:"Stop after this many entries."`
	Follow     bool     `short:"f" help:"Go on printing entries as they come."`
	connection
}

func (*auditListCmd) Help() string {
	return "With --json, each entry is one line.\n\n" +
		example("assent audit list --since 24h --decision deny", "assent audit list --since 0s --follow --json")
}

func (c *auditListCmd) Run(ctx context.Context) error {
	if c.Follow && c.Until.at != nil {
		return errors.New("--follow has no end: drop it or --until")
	}
	return c.as(ctx, identity.Auditor, func(server *client.Client) error {
		err := c.list(ctx, server)
		if c.Follow && ctx.Err() != nil {
			return nil //nolint:nilerr // Ctrl-C is how following ends
		}
		return err
	})
}

func (c *auditListCmd) list(ctx context.Context, server *client.Client) error {
	request := &assentv1.ListEventsRequest{
		StartIndex: c.StartIndex,
		PageSize:   1000,
		Since:      c.Since.at,
		Until:      c.Until.at,
		Actor:      c.Actor,
		Tool:       c.Tool,
		Decision:   words.FromFlag[assentv1.Decision](c.Decision),
		Reason:     c.Reason,
	}
	listing := audit.Listing{
		Server: server.Audit, Request: request, Follow: c.Follow,
		OnOutage: func() { remark("The server is away; waiting for it.") },
	}
	var printed uint
	for {
		reply, err := listing.Next(ctx)
		if err != nil {
			return err
		}
		for _, event := range reply.GetEvents() {
			if err := c.print(event); err != nil {
				return err
			}
			printed++
			if printed == c.Limit {
				return nil
			}
		}
		if !reply.GetMore() && !c.Follow {
			if printed == 0 {
				remark("None of the log's %d entries matches.", reply.GetLogSize())
			}
			return nil
		}
	}
}

func (c *auditListCmd) print(event *assentv1.Event) error {
	if c.JSON {
		return printJSONAs(event)
	}
	p := newPage()
	drawEvent(p, event)
	return p.print()
}

// timeFlag is a time on the command line.
type timeFlag struct {
	at *timestamppb.Timestamp
}

func (m *timeFlag) UnmarshalText(text []byte) error {
	if ago, err := time.ParseDuration(string(text)); err == nil && ago >= 0 {
		m.at = timestamppb.New(time.Now().Add(-ago))
		return nil
	}
	if number, isDays := strings.CutSuffix(string(text), "d"); isDays {
		if days, err := strconv.ParseUint(number, 10, 16); err == nil {
			m.at = timestamppb.New(time.Now().UTC().AddDate(0, 0, -int(days)))
			return nil
		}
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if t, err := time.Parse(layout, string(text)); err == nil {
			m.at = timestamppb.New(t)
			return nil
		}
	}
	return fmt.Errorf("%q is not a time: write 90m, 48h or 30d (ago), 2026-01-31, or 2026-01-31T09:00:00Z", text)
}
