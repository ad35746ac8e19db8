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
	memories      memories

	// These are nil if no `remember` rule could change a later call. Only tally uses them.
	logged, underCandidate, underActive *sessions
}

// followSessions has the judge follow what each policy would have left in sessions, if that could matter.
func (j *judge) followSessions() {
	readsMemory := j.candidate.ReadsMemory() || j.active != nil && j.active.ReadsMemory()
	if readsMemory && j.candidate.Version() != j.activeVersion {
		j.logged, j.underCandidate, j.underActive = newSessions(), newSessions(), newSessions()
	}
}

// decision is a logged decision, and what the policies make of it.
type decision struct {
	*assentv1.Decided
	index    int64
	loggedAt time.Time
	permitID string
	session  string      // its key, if sessions are followed
	call     call.Masked // with the logged memory

	memoryLost    bool
	before, after answer
	found         []difference
	unknown       bool
}

// ran reports whether the runner was free to run the call.
func (d *decision) ran() bool {
	return d.GetObserved() || d.GetVerify() && d.GetDecision() == approval.Allow && !d.GetReplayed()
}

// item is an entry that the replay has a use for: a decision, or an event that changes a session.
type item struct {
	decision *decision
	event    *assentv1.Event
	at       time.Time
}

// page is a part of the log, with each decision judged on its logged memory. Pages are judged side by side.
type page struct {
	items  []item
	pruned int64
	next   int64 // the index after it
	err    error
}

func (j *judge) page(ctx context.Context, entries []*assentv1.LogEntry) *page {
	p := &page{next: entries[len(entries)-1].GetIndex() + 1}
	for _, entry := range entries {
		p.err = ctx.Err()
		if p.err != nil {
			break
		}
		if err := j.entry(ctx, p, entry); err != nil {
			p.err = fmt.Errorf("entry %d of the log cannot be read: %w", entry.GetIndex(), err)
			break
		}
	}
	return p
}

func (j *judge) entry(ctx context.Context, p *page, entry *assentv1.LogEntry) error {
	if len(entry.GetPayload()) == 0 {
		p.pruned++
		return nil
	}
	event, at := &assentv1.Event{}, time.UnixMicro(entry.GetTimeMicros())
	if err := proto.Unmarshal(entry.GetPayload(), event); err != nil {
		return err
	}
	if event.GetDecided() == nil {
		if j.logged != nil {
			p.items = append(p.items, item{event: event, at: at})
		}
		return nil
	}
	d := &decision{Decided: event.GetDecided(), index: entry.GetIndex(), loggedAt: at, permitID: event.GetPermitId()}
	// The calls of other tools count for what they leave in a session.
	if !j.reportsOn(event.GetTool()) && j.logged == nil {
		return nil
	}
	c, err := call.Restore(call.Runner{ID: event.GetRunner(), Groups: d.GetRunnerGroups()}, d.GetCall())
	if err != nil {
		return err
	}
	memory, known, err := j.memories.of(ctx, d.index, d.GetMemory())
	if err != nil {
		return err
	}
	d.call, d.memoryLost = c.WithMemory(memory), !known
	if j.logged != nil {
		d.session = approval.SessionKeyOf(c.Unchecked())
	}
	j.decide(d, d.call, d.call)
	p.items = append(p.items, item{decision: d})
	return nil
}

func (j *judge) reportsOn(tool string) bool { return j.tool == "" || tool == j.tool }

// isEarlier reports whether the baseline of a decision is the answer of a policy that is no longer active.
func (j *judge) isEarlier(d *decision) bool {
	return j.active == nil && d.GetPolicyVersion() != j.activeVersion
}

// decide compares the answers to a call, which each policy is given with the memory that it would have seen.
func (j *judge) decide(d *decision, forActive, forCandidate call.Masked) {
	d.found, d.unknown = nil, false
	isActive := j.candidate.Version() == j.activeVersion
	if j.isEarlier(d) && isActive {
		return // whatever differs is active already
	}
	d.unknown = true
	if slices.ContainsFunc(d.GetPolicyReasons(), policy.IsUnloaded) { // its args and state were not stored
		return
	}
	at := d.GetEvaluatedAt().AsTime()
	d.after = evaluate(j.candidate, forCandidate, at)
	if j.active != nil {
		d.before = evaluate(j.active, forActive, at)
	} else {
		d.before = recorded(d.Decided)
	}
	before, after := &d.before, &d.after
	// If one version both failed and answered, the machine was to blame. Between two, it may be the change.
	if d.memoryLost || policy.IsBusy(before.reasons) || policy.IsBusy(after.reasons) ||
		after.decision != approval.Deny && (lostFacts(d.Decided, d.call) || before.failed() && isActive) {
		return
	}
	d.found, d.unknown = compare(d.call, before, after), false
	if j.active != nil && before.decision == approval.NeedsReview && after.decision == approval.NeedsReview {
		inVoters, known := compareVoters(forActive, forCandidate, at, j.active, j.candidate, after.requirements)
		d.found, d.unknown = append(d.found, inVoters...), !known && len(d.found) == 0
	}
}

// tally adds a page to the report. Pages come in the log's order.
func (j *judge) tally(p *page, r *Report) {
	r.Pruned += p.pruned
	for _, item := range p.items {
		d := item.decision
		if d == nil {
			for _, s := range []*sessions{j.logged, j.underCandidate, j.underActive} {
				s.follow(item.event, item.at)
			}
			continue
		}
		if j.logged != nil {
			j.placeInSession(d)
		}
		if j.reportsOn(d.call.Tool) {
			r.note(d, j.isEarlier(d) && j.candidate.Version() != j.activeVersion)
		}
	}
}

// placeInSession judges a decision again if a policy would have seen another memory, and notes what its call leaves.
func (j *judge) placeInSession(d *decision) {
	forCandidate, differs := j.underCandidate.memoryFor(d, j.logged)
	forActive, activeDiffers := j.underActive.memoryFor(d, j.logged)
	if differs || activeDiffers && j.active != nil {
		j.decide(d, d.call.WithMemory(forActive), d.call.WithMemory(forCandidate))
	}
	j.logged.leave(d, d.GetRemember())
	fitted := j.active == nil || j.underActive.leave(d, d.leftUnder(&d.before))
	if fits := j.underCandidate.leave(d, d.leftUnder(&d.after)); fitted && !fits && !d.unknown {
		d.found = append(d.found, difference{change: "memory would be full", reason: approval.CodeSessionFull})
	}
}

// leftUnder gives what the call would have left, had it got this answer. It takes a review to have been approved.
func (d *decision) leftUnder(a *answer) []*assentv1.Remember {
	if a.decision == approval.Deny && !d.GetObserved() {
		return nil
	}
	return a.remember
}
