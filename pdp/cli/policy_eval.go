package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/approval"
	"github.com/assent-pdp/assent/pdp/internal/authoring/eval"
	"github.com/assent-pdp/assent/pdp/internal/authoring/explain"
	"github.com/assent-pdp/assent/pdp/internal/call"
	"github.com/assent-pdp/assent/pdp/internal/policy"
	"github.com/assent-pdp/assent/pdp/internal/present"
	"github.com/assent-pdp/assent/pdp/internal/words"
)

type policyEvalCmd struct {
	policyFolder
	callFlags
	Explain     bool      `help:"Show which rules fired, and where the others stopped."`
	Now         time.Time `placeholder:"TIME" help:"Decide at this time, such as 2030-01-31T09:00:00Z."`
	Runner      string    `placeholder:"ID" help:"The runner that sends the call."`
	RunnerGroup []string  `placeholder:"NAME" help:"The runner's groups."`
	output
}

func (*policyEvalCmd) Help() string {
	return "It answers as a server would on which no budget has been used.\n\n" + exitStatusHelp + example(
		"assent policy eval policies --explain < call.json",
		"assent policy eval policies --actor agent-a --role support --tool get_invoice")
}

func (c *policyEvalCmd) Run(ctx context.Context) error {
	loaded, err := c.load()
	if err != nil {
		return err
	}
	sent, err := c.read(ctx, new(assentv1.CheckRequest))
	if err != nil {
		return err
	}
	runner := call.Runner{ID: cmp.Or(c.Runner, eval.DefaultRunner), Groups: slices.Sorted(slices.Values(c.RunnerGroup))}
	parsed, err := eval.Parse(runner, sent)
	if err != nil {
		return err
	}
	now := cmp.Or(c.Now, time.Now())
	result := eval.Run(loaded, parsed, now, nil)
	rules, err := c.explain(ctx, loaded, result, now)
	return cmp.Or(errors.Join(c.print(result, rules), err), exitOf(result.Decision))
}

func (c *policyEvalCmd) explain(
	ctx context.Context, loaded *policy.Policy, result eval.Result, now time.Time,
) ([]explain.Rule, error) {
	if !c.Explain || !result.RulesRan() {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, eval.Timeout)
	defer cancel()
	rules, err := explain.Call(ctx, loaded, result.Call, now)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("no explanation: running every rule to its end takes over %s: "+
			"look for a loop over large data", words.Duration(eval.Timeout))
	}
	return rules, err
}

func (c *policyEvalCmd) print(result eval.Result, rules []explain.Rule) error {
	if c.JSON {
		document := map[string]any{"decision": result.Decision.String(), "policy_version": result.PolicyVersion}
		for name, entries := range result.Entries() {
			document[name] = entries
		}
		if c.Explain {
			document["rules"] = append([]explain.Rule{}, rules...)
		}
		return printJSON(document)
	}
	p := newPage()
	drawDecision(p, result.Decision, result.Reasons)
	p.field("Defaults", each(result.Defaults, describeDefault)...)
	if result.Decision != approval.Deny {
		p.field("Needs", each(result.Requirements, describeNeed)...)
		p.field("Binds", each(result.Preconditions, describePrecondition)...)
		if len(result.Preconditions) == 0 {
			p.field("Binds", "the whole state")
		}
		p.field("Budgets", each(result.Charges, describeCharge)...)
		p.field("Editable", each(result.Editable, describeEditable)...)
	}
	p.field("Policy", result.PolicyVersion)
	if c.Explain && !result.RulesRan() {
		p.line("")
		p.line("No rule ran: the call does not fit its tool's schema in data.schemas.")
	}
	c.drawRules(p, "Rules", rules, false)
	c.drawRules(p, "Their helpers", rules, true)
	return p.print()
}

func (c *policyEvalCmd) drawRules(p *page, heading string, rules []explain.Rule, helpers bool) {
	rules = slices.DeleteFunc(slices.Clone(rules), func(rule explain.Rule) bool { return rule.Helper != helpers })
	if len(rules) > 0 {
		p.line("")
		p.write(bold, "%s", heading)
		p.line("")
	}
	for _, rule := range rules {
		if rule.Fired {
			p.write(green, "  %-10s", "fired")
		} else {
			p.write(faint, "  %-10s", "stopped")
		}
		p.line(" %s  %s:%d", rule.Name, c.path(rule.File), rule.Line)
		if stop := rule.Stop; stop != nil {
			p.field("", fmt.Sprintf("  at line %d: %s", stop.Line, stop.Expression),
				present.Prefixed("  where ", strings.Join(stop.Values, ", ")))
		}
	}
}

func describeNeed(r *assentv1.Requirement) string {
	approvers := cmp.Or(strings.Join(r.GetApprovers(), " or "), "any reviewer") + describeSeparate(r.GetSeparate())
	return fmt.Sprintf("%s: %d from %s, within %s; the approval holds for %s", r.GetReason().GetCode(), r.GetQuorum(),
		approvers, words.Duration(r.GetReviewTtl().AsDuration()), words.Duration(r.GetApprovalTtl().AsDuration()))
}

func describePrecondition(precondition approval.Precondition) string {
	if precondition.Optional {
		return precondition.Path.String() + ", or its absence"
	}
	return precondition.Path.String()
}

func describeCharge(charge approval.Charge) string {
	over := "needs review"
	if charge.Deny {
		over = "is denied"
	}
	return fmt.Sprintf(
		"%s%s: takes %f of %f in %s; a call over that %s",
		charge.Code,
		present.Prefixed(" for ", charge.Key),
		charge.Amount,
		charge.Max,
		words.Duration(charge.Window),
		over,
	)
}
