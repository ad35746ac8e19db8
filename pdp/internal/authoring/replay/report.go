package replay

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/call"
)

// Bounds on a report, so that its size does not follow the log's.
const (
	maxGroups      = 1000
	maxExamples    = 3
	maxExampleText = 200
)

// The baselines that a report can have.
const (
	// BaselineActive is the active policy, which judged every call afresh.
	BaselineActive = "active"
	// BaselineRecorded is what the log says that the policy of the time answered.
	BaselineRecorded = "recorded"
)

// Report says what activating a candidate would change.
type Report struct {
	Candidate string `json:"candidate_version"`
	Active    string `json:"active_version"`
	Baseline  string `json:"baseline"`
	Counts
	// Groups come with the looser first, and then the larger.
	Groups []*Group `json:"groups"`
	Voided Voided   `json:"voided"`

	groups grouping
}

// Counts are of recorded decisions, except for Pruned.
type Counts struct {
	Decisions int64 `json:"decisions"`
	Changed   int64 `json:"changed"`
	// Looser are the changed decisions that got looser in any way.
	Looser int64 `json:"looser"`
	// Unknown were denied over a secret's value or a failure that does not recur, and the candidate does not deny what
	// the log has of them. Or they were denied while the active policy did not load, and the log lacks their args.
	// Or this machine was too busy to evaluate them.
	Unknown int64 `json:"unknown"`
	// Earlier were compared with the answer of a policy that is no longer active.
	Earlier int64 `json:"earlier"`
	// Pruned counts the erased entries, of any kind and any tool.
	Pruned int64 `json:"pruned"`
}

// Kind is what the decisions in a Group share.
type Kind struct {
	Looser bool   `json:"looser"`
	Tool   string `json:"tool"`
	// Change is such as "deny -> allow" or "quorum lowered", or "other" for all beyond the bound on groups.
	Change string `json:"change"`
	// Reason holds the reason codes, or the path, that the change concerns.
	Reason string `json:"reason"`
	// Earlier says that the change is from a policy that is no longer active, so it may be active already.
	Earlier bool `json:"earlier"`
}

// Group is the decisions that change in one way.
type Group struct {
	Kind
	Count    int64     `json:"count"`
	Examples []Example `json:"examples"`
}

// Example is one recorded decision. Long texts are cut.
type Example struct {
	Index     int64     `json:"index"`
	Time      time.Time `json:"time"`
	RequestID string    `json:"request_id"`
	Actor     string    `json:"actor"`
	Resource  string    `json:"resource"`
	Args      string    `json:"args"`
	Detail    string    `json:"detail"`
}

type grouping map[Kind]*Group

func (g grouping) of(kind Kind) *Group {
	if g[kind] == nil {
		g[kind] = &Group{Kind: kind}
	}
	return g[kind]
}

// note counts one decision's differences.
func (t *tally) note(found []difference, earlier bool, entry *assentv1.LogEntry, c call.Masked) {
	if len(found) == 0 {
		return
	}
	t.Changed++
	if slices.ContainsFunc(found, func(d difference) bool { return d.looser }) {
		t.Looser++
	}
	for i, d := range found {
		same := func(other difference) bool { return other.change == d.change && other.reason == d.reason }
		if slices.ContainsFunc(found[:i], same) {
			continue
		}
		kind := Kind{Looser: d.looser, Tool: c.Tool, Change: d.change, Reason: cut(d.reason), Earlier: earlier}
		group := t.groups.of(kind)
		group.Count++
		if group.Count <= 2*maxExamples { // a Check and its Verify make one example
			group.offer(Example{
				Index: entry.GetIndex(), Time: time.UnixMicro(entry.GetTimeMicros()).UTC(), RequestID: c.RequestID,
				Actor: c.Actor.ID, Resource: cut(c.Resource), Args: cut(call.Canonical(c.Args)), Detail: cut(d.detail),
			})
		}
	}
}

// offer keeps an example if there is room, and it shows something new.
func (g *Group) offer(e Example) {
	alike := func(other Example) bool {
		return other.Actor == e.Actor && other.Resource == e.Resource && other.Args == e.Args &&
			other.Detail == e.Detail
	}
	if len(g.Examples) < maxExamples && !slices.ContainsFunc(g.Examples, alike) {
		g.Examples = append(g.Examples, e)
	}
}

func cut(text string) string {
	if len(text) <= maxExampleText {
		return text
	}
	return strings.ToValidUTF8(text[:maxExampleText], "") + "..."
}

func newReport(j *judge) *Report {
	r := &Report{
		Candidate: j.candidate.Version(),
		Active:    j.activeVersion,
		Baseline:  BaselineRecorded,
		groups:    grouping{},
	}
	if j.active != nil {
		r.Baseline = BaselineActive
	}
	r.Voided.Reviews = []LiveReview{}
	return r
}

func (r *Report) add(page *tally) {
	r.Decisions += page.Decisions
	r.Changed += page.Changed
	r.Looser += page.Looser
	r.Unknown += page.Unknown
	r.Earlier += page.Earlier
	r.Pruned += page.Pruned
	for _, part := range page.groups.sorted() {
		kind := part.Kind
		if r.groups[kind] == nil && len(r.groups) >= maxGroups {
			kind = Kind{Looser: kind.Looser, Change: "other"}
		}
		group := r.groups.of(kind)
		group.Count += part.Count
		for _, example := range part.Examples {
			group.offer(example)
		}
	}
}

func (r *Report) sort() { r.Groups, r.groups = r.groups.sorted(), nil }

func (g grouping) sorted() []*Group {
	trueFirst := func(a, b bool) int {
		if a == b {
			return 0
		} else if a {
			return -1
		}
		return 1
	}
	groups := slices.AppendSeq([]*Group{}, maps.Values(g))
	slices.SortFunc(groups, func(a, b *Group) int {
		return cmp.Or(trueFirst(a.Looser, b.Looser), trueFirst(!a.Earlier, !b.Earlier), cmp.Compare(b.Count, a.Count),
			cmp.Compare(a.Tool, b.Tool), cmp.Compare(a.Change, b.Change), cmp.Compare(a.Reason, b.Reason))
	})
	return groups
}
