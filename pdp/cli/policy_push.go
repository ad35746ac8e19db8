package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/client"
	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/internal/policy"
	"github.com/assent-pdp/assent/pdp/internal/policy/bundle"
	"github.com/assent-pdp/assent/pdp/internal/policy/source"
	"github.com/assent-pdp/assent/pdp/internal/service"
	"github.com/assent-pdp/assent/pdp/internal/words"
)

// pushPartBytes leaves room for a path within the 512 KiB that ActivatePolicy takes at once.
const pushPartBytes = 500 << 10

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

// pushed is what a push did.
type pushed struct {
	Version         string `json:"version"`
	PreviousVersion string `json:"previous_version"`
	// Voided counts what was live a moment before. Only an auditor may know it.
	Voided *voidedCounts `json:"voided,omitempty"`
}

type voidedCounts struct {
	Pending  int64 `json:"pending"`
	Approved int64 `json:"approved"`
}

func (c *policyPushCmd) Run(ctx context.Context) error {
	var expected string
	if c.Expect != nil {
		if expected = *c.Expect; expected == "" { // an unset shell variable must not turn the check off
			return errors.New("--expect is empty: give the version that `assent policy status` shows, or drop the flag")
		}
	}
	if c.DryRun {
		return c.replay(ctx, &c.connection, c.Policy, expected)
	}
	if c.Since.at != nil || c.Until.at != nil || c.Tool != "" { // whoever typed these did not mean to push
		return errors.New("--since, --until and --tool choose what a dry run replays: add --dry-run, or drop them")
	}
	candidate, err := loadCandidate(c.Policy, policy.Options{})
	if err != nil {
		return err
	}
	return c.as(ctx, identity.Admin, func(server *client.Client) error {
		before, _ := server.Audit.GetStatus(ctx, &assentv1.GetStatusRequest{Hours: 1}) // an admin need not be an auditor
		reply, err := c.send(ctx, server, candidate.Source(), expected)
		if err != nil {
			return err
		}
		result := pushed{Version: reply.GetVersion(), PreviousVersion: reply.GetPreviousVersion()}
		if status := before.GetStatus(); result.Version == result.PreviousVersion {
			result.Voided = &voidedCounts{}
		} else if status != nil && status.GetPolicyVersion() == result.PreviousVersion {
			result.Voided = &voidedCounts{Pending: status.GetPendingReviews(), Approved: status.GetLiveApprovals()}
		}
		if c.JSON {
			return printJSON(result)
		}
		p := newPage()
		result.draw(p)
		return p.print()
	})
}

// loadCandidate loads a folder or a bundle here, where its problems can be shown whole.
func loadCandidate(name string, options policy.Options) (*policy.Policy, error) {
	files, err := bundle.Open(name)
	if err != nil {
		return nil, err
	}
	size := 0
	for _, content := range files {
		size += len(content)
	}
	if size > service.MaxPolicyBytes {
		return nil, fmt.Errorf("%s is over the limit of %d MiB for a push: make its data smaller", name, service.MaxPolicyBytes>>20)
	}
	candidate, err := policy.Load(files, options)
	if err != nil {
		return nil, fmt.Errorf("%s does not load:\n%w", name, err)
	}
	return candidate, nil
}

func (c *policyPushCmd) send(ctx context.Context, server *client.Client, files source.Files, expected string) (*assentv1.ActivatePolicyResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	stream, err := server.Admin.ActivatePolicy(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		content := files[name]
		for start := 0; start == 0 || start < len(content); start += pushPartBytes {
			part := &assentv1.PolicySource{Files: source.Files{name: content[start:min(start+pushPartBytes, len(content))]}}
			err := stream.Send(&assentv1.ActivatePolicyRequest{Source: part, ExpectedVersion: expected})
			if errors.Is(err, io.EOF) { // the server has refused already
				return stream.CloseAndRecv()
			}
			if err != nil {
				return nil, fmt.Errorf("sending %s: %w", name, err)
			}
		}
	}
	return stream.CloseAndRecv()
}

func (r pushed) draw(p *page) {
	if r.Version == r.PreviousVersion {
		p.line("Policy %s was already active. Nothing changed.", r.Version)
		return
	}
	p.write(green, "Policy %s is active.", r.Version)
	p.line("")
	p.field("replaced", r.PreviousVersion)
	if r.Voided != nil {
		p.field("voided", r.Voided.String())
	} else {
		p.field("voided", "any pending reviews and unused approvals")
	}
}

func (v voidedCounts) String() string {
	return words.Count(v.Pending, "pending review") + " and " + words.Count(v.Approved, "unused approval")
}
