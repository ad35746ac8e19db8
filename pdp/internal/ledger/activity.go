package ledger

import (
	"context"
	"time"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/approval"
)

// count is what one entry adds to the activity of one tool in one hour. It is committed with the
// entry, so the figures are exact and cost nothing to read however long the log is.
type count struct {
	at   time.Time
	tool string
	add  func(*assentv1.Activity)
}

func countOf(event *assentv1.Event, now time.Time) count {
	c := count{at: now, tool: event.GetTool()}
	switch what := event.GetWhat().(type) {
	case *assentv1.Event_Decided:
		c.add = countDecision(what.Decided)
		if what.Decided.GetDecision() == approval.Deny {
			c.tool = "" // a model can make up any number of names
		}
	case *assentv1.Event_ReviewOpened:
		c.add = func(a *assentv1.Activity) { a.ReviewsOpened++ }
	case *assentv1.Event_Voted:
		if what.Voted.GetVotesNeeded() == 0 {
			c.add = func(a *assentv1.Activity) { a.ReviewsApproved++ }
		}
	case *assentv1.Event_ReviewEnded:
		c.add = countEnding(what.ReviewEnded)
	case *assentv1.Event_Reported:
		c.at, c.add = what.Reported.GetIssuedAt().AsTime(), countReport(what.Reported)
	}
	return c
}

func countDecision(d *assentv1.Decided) func(*assentv1.Activity) {
	switch {
	case d.GetDecision() == approval.Allow && d.GetVerify() && !d.GetReplayed():
		return func(a *assentv1.Activity) { a.Allowed++; a.Permits++; a.Unreported++ }
	case d.GetDecision() == approval.Allow:
		return func(a *assentv1.Activity) { a.Allowed++ }
	case d.GetDecision() == approval.NeedsReview:
		return func(a *assentv1.Activity) { a.NeedsReview++ }
	case len(d.GetReasons()) > 0 && d.GetReasons()[0].GetCode() == approval.CodePolicyError:
		return func(a *assentv1.Activity) { a.Denied++; a.PolicyErrors++ }
	default:
		return func(a *assentv1.Activity) { a.Denied++ }
	}
}

func countEnding(e *assentv1.ReviewEnded) func(*assentv1.Activity) {
	switch {
	case e.GetStatus() == approval.Rejected:
		return func(a *assentv1.Activity) { a.ReviewsRejected++ }
	case e.GetWasApproved() && e.GetStatus() != approval.Used:
		return func(a *assentv1.Activity) { a.ApprovalsUnused++ }
	case e.GetStatus() == approval.Expired:
		return func(a *assentv1.Activity) { a.ReviewsExpired++ }
	default:
		return nil
	}
}

func countReport(r *assentv1.Reported) func(*assentv1.Activity) {
	return func(a *assentv1.Activity) {
		if r.GetResolvesUnknown() {
			a.Unknown--
		} else {
			a.Unreported--
		}
		switch r.GetOutcome() {
		case assentv1.Outcome_OUTCOME_SUCCEEDED:
			a.Succeeded++
		case assentv1.Outcome_OUTCOME_FAILED:
			a.Failed++
		case assentv1.Outcome_OUTCOME_NOT_EXECUTED:
			a.NotExecuted++
		case assentv1.Outcome_OUTCOME_CONFLICT:
			a.Conflicts++
		default:
			a.Unknown++
		}
	}
}

func hourKey(at time.Time) string { return approval.Ordinal(at.Truncate(time.Hour).Unix()) }

func (tx *Tx) add(c count) {
	if c.add == nil {
		return
	}
	key := hourKey(c.at) + c.tool
	activity := tx.activity.Get(key)
	if activity == nil {
		activity = &assentv1.Activity{}
	}
	c.add(activity)
	tx.activity.Put(key, activity)
}

// Activity passes each tool's counts in the hour that holds a time to yield.
func (l *Ledger) Activity(
	ctx context.Context, at time.Time, yield func(tool string, activity *assentv1.Activity),
) error {
	hour := hourKey(at)
	return scanAll(ctx, l.store, Activity, hour, approval.After(hour), func(rows []Row) error {
		for _, row := range rows {
			activity, err := decode[assentv1.Activity](row.Record)
			if err != nil {
				return err
			}
			yield(row.Key[len(hour):], activity)
		}
		return nil
	})
}
