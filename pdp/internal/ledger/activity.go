package ledger

import (
	"cmp"
	"context"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/approval"
)

// count is what one entry adds to the activity of one tool in one hour.
type count struct {
	at   int64 // in microseconds; 0 for the entry's own time
	tool string
	add  func(*assentv1.Activity)
}

func countOf(event *assentv1.Event) count {
	c := count{tool: event.GetTool()}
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
		c.at, c.add = what.Reported.GetIssuedAt().AsTime().UnixMicro(), countReport(what.Reported)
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

type toolHour struct {
	hour int64 // its start, in seconds since 1970
	tool string
}

func hourOf(at time.Time) int64 { return at.Truncate(time.Hour).Unix() }

func (h toolHour) key() string { return approval.Ordinal(h.hour) + h.tool }

func parseToolHour(key string) toolHour { return toolHour{approval.ParseOrdinal(key), key[8:]} }

// counts is the activity of some entries.
type counts map[toolHour]*assentv1.Activity

func (c counts) of(h toolHour) *assentv1.Activity {
	if c[h] == nil {
		c[h] = &assentv1.Activity{}
	}
	return c[h]
}

func (c counts) add(more count, entryTime int64) {
	if more.add != nil {
		more.add(c.of(toolHour{hourOf(time.UnixMicro(cmp.Or(more.at, entryTime))), more.tool}))
	}
}

// addEncoded adds a row of the Activity table.
func (c counts) addEncoded(key string, value []byte) error {
	activity, err := decode[assentv1.Activity](value)
	if err == nil {
		AddActivity(c.of(parseToolHour(key)), activity, 1)
	}
	return err
}

// addRetained adds what an entry records of the activity of entries that cannot be counted any more.
func (c counts) addRetained(e *Entry) error {
	for key, value := range e.allRecords() {
		if key[0] == kindActivity {
			if err := c.addEncoded(string(key[1:]), value); err != nil {
				return err
			}
		}
	}
	return nil
}

// addStored adds the rows of the Activity table in [from, to).
func (c counts) addStored(ctx context.Context, store Reader, from, to string) error {
	return scanAllRows(ctx, store, Activity, from, to, func(rows []Row) error {
		for _, row := range rows {
			if err := c.addEncoded(row.Key, row.Value); err != nil {
				return err
			}
		}
		return nil
	})
}

// AddActivity adds a multiple of each of more's counts to sum.
func AddActivity(sum, more *assentv1.Activity, times int64) {
	for field, count := range more.ProtoReflect().Range {
		sum.ProtoReflect().Set(field, protoreflect.ValueOfInt64(sum.ProtoReflect().Get(field).Int()+times*count.Int()))
	}
}

// retain stages the records that addRetained reads.
func (tx *Tx) retain(c counts) {
	for h, activity := range c {
		if proto.Size(activity) > 0 {
			tx.stage(string(rune(kindActivity))+h.key(), activity)
		}
	}
}

// storeActivity adds the tail's counts to the Activity table.
func (tx *Tx) storeActivity() error {
	sums, batch := tx.tail.activity, Batch{Table: Activity}
	for h, sum := range sums {
		if err := sums.addStored(tx.ctx, tx.store, h.key(), h.key()+"\x00"); err != nil {
			return err
		}
		value, err := proto.MarshalOptions{}.MarshalAppend([]byte{}, sum)
		if err != nil {
			return err
		}
		batch.Rows = append(batch.Rows, newRow(h.key(), value))
	}
	return tx.write(batch)
}

// Activity passes yield each tool's counts in each hour, from the one that holds first to the one that holds last.
func (l *Ledger) Activity(
	ctx context.Context, first, last time.Time, yield func(hour time.Time, tool string, activity *assentv1.Activity),
) error {
	from, to := hourOf(first), hourOf(last)+1
	var sums counts
	err := readWithTail(ctx, l.store, func(v *view) error {
		sums = v.tail.activity
		return sums.addStored(ctx, v.store, approval.Ordinal(from), approval.Ordinal(to))
	})
	if err != nil {
		return err
	}
	for h, activity := range sums {
		if h.hour >= from && h.hour < to {
			yield(time.Unix(h.hour, 0), h.tool, activity)
		}
	}
	return nil
}
