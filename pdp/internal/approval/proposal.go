package approval

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/call"
)

// Proposal is a call and its verdict, with everything that can be computed before the ledger is asked.
type Proposal struct {
	// Attempt is set by Verify, which spends, and not by Check, which does not.
	Attempt *Attempt
	// Observe says that the runner will run the call whatever the answer.
	Observe bool
	// CheckGrant is asked about each grant that could satisfy an entry. If it does not know, Decide fails with
	// GrantUnchecked. It may read the grant's entry, actor and requester, and what ParseGrantInBrief reads.
	CheckGrant func(*assentv1.Grant) (check GrantCheck, known bool)
	// VoterCheck must cover the votes of the call's review, or Decide fails with VotersUnchecked.
	VoterCheck VoterCheck

	call        call.Masked
	recorded    *assentv1.Call
	digest      string
	verdict     Verdict
	evaluatedAt time.Time
	facts       []*assentv1.Fact
	debits      []debit
	requestKey  string // empty without a request id
	sessionKey  string // ReadMemory sets it, or else Decide, if the policy writes a memory
	readMemory  bool
	memory      *Memory
}

// Attempt is one execution.
type Attempt struct {
	ID       string
	Audience string
}

// VoterCheck says which of a review's voters have since lost the right to vote.
type VoterCheck struct {
	ReviewID string
	Voters   []string
	Lost     []string
}

// Propose prepares a call and its verdict for the ledger.
func Propose(c call.Masked, v Verdict, evaluatedAt time.Time) *Proposal {
	v.Faults = v.faultsFor(c)
	p := &Proposal{call: c, verdict: v, evaluatedAt: evaluatedAt}
	p.recorded, p.digest = c.Record()
	if len(v.Faults) == 0 {
		p.facts = p.bind()
		var ok bool
		p.debits, ok = debitsOf(v.Charges)
		if !ok {
			p.Fail(because(CodePolicyError, "the policy holds this call against more than %d budgets", maxLimits))
		}
	}
	if c.RequestID != "" {
		p.requestKey = RequestKey(c.RequestID, "", c.Runner.ID, c.Actor.ID)
	}
	return p
}

// ReadMemory records the memory that the policy was given. The decision then holds only if that is still current.
func (p *Proposal) ReadMemory(sessionKey string, memory *Memory) {
	p.sessionKey, p.memory, p.readMemory = sessionKey, memory, true
}

// Fail records that a later evaluation of the policy failed, so that the call is denied.
func (p *Proposal) Fail(faults []*assentv1.Reason) { p.verdict.Faults = faults }

// HasEntries reports whether the policy gave the call any review entries. Without them, no grant is looked for.
func (p *Proposal) HasEntries() bool { return len(p.verdict.Requirements) > 0 }

// Digest is the call's digest.
func (p *Proposal) Digest() string { return p.digest }

// ReviewKey is shared with the review that is likely to cover the call.
func (p *Proposal) ReviewKey() string { return cmp.Or(p.requestKey, p.digest) }

// ReviewKey is shared with the proposals that the review is likely to cover.
func (r *Review) ReviewKey() string {
	if r.Shown.GetCall().GetRequestId() == "" {
		return r.Shown.GetDigest()
	}
	return string(r.Request)
}

// Size is about how many bytes the proposal adds to the log.
func (p *Proposal) Size() int {
	size := 256 + proto.Size(p.recorded)
	for _, r := range p.verdict.Remember {
		size += len(r.GetValueJson())
	}
	return size
}

// DryRun gives the policy's own answer to a call, as if there were no ledger.
func (v Verdict) DryRun(c call.Masked) (assentv1.Decision, []*assentv1.Reason) {
	v.Faults = v.faultsFor(c)
	return v.answer()
}

var allowed = because(CodeAllowed, "policy allows this call")

func (v *Verdict) answer() (assentv1.Decision, []*assentv1.Reason) {
	switch {
	case len(v.Faults) > 0:
		return Deny, v.Faults
	case len(v.Denials) > 0:
		return Deny, v.Denials
	case !v.Allowed:
		return Deny, because(CodeNotAllowed, "this call is not on the policy's allowlist")
	case len(v.Requirements) > 0:
		return NeedsReview, reasonsOf(v.Requirements)
	default:
		return Allow, allowed
	}
}

// faultsFor gives the verdict's faults, plus one for each required precondition that the state lacks.
func (v *Verdict) faultsFor(c call.Masked) []*assentv1.Reason {
	return append(slices.Clip(v.Faults), AbsentFacts(c, v.Preconditions)...)
}

// AbsentFacts gives a reason for each required precondition that a call's state lacks.
func AbsentFacts(c call.Masked, preconditions []Precondition) (faults []*assentv1.Reason) {
	for _, precondition := range preconditions {
		if !precondition.Optional && factAt(c, precondition.Path) == call.Absent {
			field := precondition.Path.String()
			faults = append(faults,
				reason(CodeStateMissing, field, "the policy binds %s, which the runner did not send", field))
		}
	}
	return faults
}

func factAt(c call.Masked, path call.Path) any {
	if value, present := path[1:].In(c.State); present {
		return value
	}
	return call.Absent
}

func (p *Proposal) bind() []*assentv1.Fact {
	if len(p.verdict.Preconditions) == 0 {
		return []*assentv1.Fact{{Path: "state", ValueJson: p.recorded.GetStateJson()}}
	}
	facts := make([]*assentv1.Fact, len(p.verdict.Preconditions))
	for i, precondition := range p.verdict.Preconditions {
		facts[i] = &assentv1.Fact{
			Path:      precondition.Path.String(),
			ValueJson: call.CanonicalOrEmpty(factAt(p.call, precondition.Path)),
		}
	}
	return sortFacts(facts)
}

func sortFacts(facts []*assentv1.Fact) []*assentv1.Fact {
	slices.SortFunc(facts, func(a, b *assentv1.Fact) int { return strings.Compare(a.GetPath(), b.GetPath()) })
	return slices.CompactFunc(facts, func(a, b *assentv1.Fact) bool { return a.GetPath() == b.GetPath() })
}

func reasonsOf(requirements []*assentv1.Requirement) []*assentv1.Reason {
	reasons := make([]*assentv1.Reason, len(requirements))
	for i, requirement := range requirements {
		reasons[i] = requirement.GetReason()
	}
	return reasons
}
