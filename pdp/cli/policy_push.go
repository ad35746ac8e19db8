package cli

import (
	"context"
	"errors"

	"github.com/assent-pdp/assent/pdp/client"
	"github.com/assent-pdp/assent/pdp/internal/authoring/rollout"
	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/internal/policy"
	"github.com/assent-pdp/assent/pdp/internal/service"
	"github.com/assent-pdp/assent/pdp/internal/words"
)

type policyPushCmd struct {
	Policy string  `arg:"" help:"A policy folder, or a .tar.gz that opa build made."`
	Expect *string `placeholder:"VERSION" help:"Refuse unless this is the version being replaced."`
	DryRun bool    `help:"Push nothing: give the report and the exit status of policy replay."`
	replayScope
	connection
}

func (*policyPushCmd) Help() string {
	return "A new version voids every pending review and unused approval.\n\n" +
		example("assent policy push ./policies --dry-run", "assent policy push bundle.tar.gz --expect VERSION")
}

func (c *policyPushCmd) Run(ctx context.Context) error {
	var expected string
	if c.Expect != nil {
		expected = *c.Expect
		if expected == "" { // an unset shell variable must not turn the check off
			return errors.New("--expect is empty: give the version that `assent policy status` shows, or drop the flag")
		}
	}
	if c.DryRun {
		return c.replay(ctx, &c.connection, c.Policy, expected)
	}
	if c.Since.at != nil || c.Until.at != nil || c.Tool != "" { // whoever typed these did not mean to push
		return errors.New("--since, --until and --tool choose what a dry run replays: add --dry-run, or drop them")
	}
	candidate, err := rollout.Load(c.Policy, service.MaxPolicyBytes, policy.Options{})
	if err != nil {
		return err
	}
	return c.as(ctx, identity.Admin, func(server *client.Client) error {
		result, err := rollout.Push(ctx, server, candidate.Source(), expected, c.Timeout)
		if err != nil {
			return err
		}
		return c.showValue(result, func(p *page) { drawPushed(p, result) })
	})
}

func drawPushed(p *page, r *rollout.Pushed) {
	if r.Version == r.PreviousVersion {
		p.line("Policy %s was already active. Nothing changed.", r.Version)
		return
	}
	p.write(green, "Policy %s is active.", r.Version)
	p.line("")
	p.field("replaced", r.PreviousVersion)
	if r.Voided != nil {
		p.field("voided", describeVoided(r.Voided.Pending, r.Voided.Approved))
	} else {
		p.field("voided", "any pending reviews and unused approvals")
	}
}

func describeVoided(pending, approved int64) string {
	return words.Count(pending, "pending review") + " and " + words.Count(approved, "unused approval")
}
