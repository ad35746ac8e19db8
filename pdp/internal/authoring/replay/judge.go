package replay

import (
	"context"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/approval"
	"github.com/assent-pdp/assent/pdp/internal/call"
	"github.com/assent-pdp/assent/pdp/internal/policy"
)

// judge compares a candidate with the baseline, one recorded decision at a time.
type judge struct {
	candidate     *policy.Policy
	active        *policy.Policy // nil if the log is the baseline
	activeVersion string
	tool          string
}

// tally is what one page of the log came to.
type tally struct {
	Counts
	groups grouping
	next   int64 // the index after the page
	err    error
}

func (j *judge) page(ctx context.Context, entries []*assentv1.LogEntry) *tally {
	t := &tally{groups: grouping{}, next: entries[len(entries)-1].GetIndex() + 1}
	for _, entry := range entries {
		t.err = ctx.Err()
		if t.err != nil {
			break
		}
		if err := j.entry(t, entry); err != nil {
			t.err = fmt.Errorf("entry %d of the log cannot be read: %w", entry.GetIndex(), err)
			break
		}
	}
	return t
}

func (j *judge) entry(t *tally, entry *assentv1.LogEntry) error {
	if len(entry.GetPayload()) == 0 {
		t.Pruned++
		return nil
	}
	var event assentv1.Event
	if err := proto.Unmarshal(entry.GetPayload(), &event); err != nil {
		return err
	}
	decided := event.GetDecided()
	if decided == nil || j.tool != "" && event.GetTool() != j.tool {
		return nil
	}
	c, err := call.Restore(call.Runner{ID: event.GetRunner(), Groups: decided.GetRunnerGroups()}, decided.GetCall())
	if err != nil {
		return err
	}
	t.Decisions++
	earlier := j.active == nil && decided.GetPolicyVersion() != j.activeVersion
	if earlier && j.candidate.Version() == j.activeVersion {
		return nil // whatever differs is active already
	}
	if earlier {
		t.Earlier++
	}

	if slices.ContainsFunc(decided.GetPolicyReasons(), policy.IsUnloaded) { // its args and state were not stored
		t.Unknown++
		return nil
	}
	at := decided.GetEvaluatedAt().AsTime()
	after := evaluate(j.candidate, c, at)
	if after.decision != approval.Deny && lostFacts(decided, c) {
		t.Unknown++
		return nil
	}
	var before answer
	if j.active != nil {
		before = evaluate(j.active, c, at)
	} else {
		before = recorded(decided)
	}
	if policy.IsBusy(before.reasons) || policy.IsBusy(after.reasons) {
		t.Unknown++
		return nil
	}
	// If one version both failed and answered, the machine was to blame. Between two, it may be the change.
	if after.decision != approval.Deny && before.failed() && j.candidate.Version() == j.activeVersion {
		t.Unknown++
		return nil
	}
	found := compare(c, &before, &after)
	if j.active != nil && before.decision == approval.NeedsReview && after.decision == approval.NeedsReview {
		inVoters, known := compareVoters(c, at, j.active, j.candidate, after.requirements)
		if !known && len(found) == 0 {
			t.Unknown++
			return nil
		}
		found = append(found, inVoters...)
	}
	t.note(found, earlier, entry, c)
	return nil
}

// answer is what a policy alone says of a call.
type answer struct {
	decision     assentv1.Decision
	reasons      []*assentv1.Reason
	requirements []*assentv1.Requirement
	budgets      []budget
	hasBudgets   bool              // false if the log does not say what they were
	verdict      *approval.Verdict // nil if the answer is the log's
}

// tries is how often a failed evaluation is run, in case the machine was to blame.
const tries = 3

func evaluate(p *policy.Policy, c call.Masked, at time.Time) answer {
	for try := 1; ; try++ {
		masked, verdict := p.Evaluate(c.Unchecked(), at)
		a := answer{
			requirements: verdict.Requirements,
			budgets:      budgetsOf(verdict.Summed()),
			hasBudgets:   true,
			verdict:      &verdict,
		}
		a.decision, a.reasons = verdict.DryRun(masked)
		if !a.failed() || try == tries {
			return a
		}
	}
}

func recorded(d *assentv1.Decided) answer {
	a := answer{decision: d.GetPolicyDecision(), reasons: d.GetPolicyReasons(), requirements: d.GetPolicyRequirements()}
	for _, requirement := range a.requirements {
		a.reasons = append(a.reasons, requirement.GetReason())
	}
	for _, use := range d.GetBudgets() {
		a.budgets = append(a.budgets, recordedBudget(use))
	}
	// A request that was over already was answered before its budgets were weighed.
	a.hasBudgets = len(a.budgets) > 0 || d.GetDecision() == approval.Allow && !d.GetReplayed()
	return a
}

func (a *answer) failed() bool {
	return slices.ContainsFunc(a.reasons,
		func(r *assentv1.Reason) bool { return r.GetCode() == approval.CodePolicyError })
}

// lostFacts reports whether the call was denied over something that the log does not hold, such as
// a secret that failed its schema. A mask passes any schema, so no policy can judge such a call again.
func lostFacts(d *assentv1.Decided, c call.Masked) bool {
	return slices.ContainsFunc(d.GetPolicyReasons(), func(r *assentv1.Reason) bool {
		if r.GetCode() != approval.CodeInvalidArgs && r.GetCode() != approval.CodeInvalidState {
			return false
		}
		parts := call.Object{"args": c.Args, "state": c.State}
		field, err := call.ParsePath(r.GetField())
		if err != nil {
			return call.HoldsMask(parts)
		}
		value, _ := field.In(parts)
		return call.HoldsMask(value)
	})
}
