package approval

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"

	ledgerv2 "github.com/assent-pdp/assent/gen/assent/ledger/v2"
	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
)

// The three decisions.
const (
	Allow       = assentv1.Decision_DECISION_ALLOW
	NeedsReview = assentv1.Decision_DECISION_NEEDS_REVIEW
	Deny        = assentv1.Decision_DECISION_DENY
)

// maxChangedReviews is how many reviews of one request may end because the state or the action changed.
const maxChangedReviews = 10

// Answer is the decision that Check and Verify share.
type Answer struct {
	Decision assentv1.Decision
	Reasons  []*assentv1.Reason
	Review   *assentv1.Review // a copy, which later commands leave alone
	Permit   *Permit
	Used     *assentv1.UsedPermit
}

func deny(reasons []*assentv1.Reason) *Answer { return &Answer{Decision: Deny, Reasons: reasons} }

// decision answers one proposal by asking three questions in order: is the request over, does its
// live review still cover the call, and what do the policy and the budgets say.
type decision struct {
	*State
	*Proposal

	key     string // of the request; empty until one without an id needs a record
	request *ledgerv2.Request
	latest  *Review // the request's latest review, live or not
	cited   *Review // the review that the answer rests on
	budgets []*assentv1.BudgetUse
}

// Decide answers a call and logs the answer. It fails with ErrPolicyMoved, *VotersUnchecked or a *Refusal.
func (s *State) Decide(p *Proposal) (*Answer, error) {
	if p.verdict.PolicyVersion != s.Policy.Version {
		return nil, ErrPolicyMoved
	}
	d := &decision{State: s, Proposal: p}
	d.findRequest()
	answer, err := d.decide()
	if err != nil {
		return nil, err
	}
	answer.Review = d.cited.Copy()
	d.logAnswer(answer)
	return answer, nil
}

func (d *decision) findRequest() {
	d.key = d.requestKey
	if d.key == "" {
		// A call with no request id joins a live review of the same call. If that review has just ended,
		// the call joins it too, so that the answer can say why.
		r := d.pointedReview(joinPointer(d.digest))
		if r != nil && (r.Live() || len(d.requestAt(string(r.Request)).GetUndeliveredReasons()) > 0) {
			d.key = string(r.Request)
		}
	}
	d.request = d.requestAt(d.key)
	d.latest = d.review(d.request.GetReviewId())
}

func (d *decision) decide() (*Answer, error) {
	if answer := d.attemptOver(); answer != nil {
		return answer, nil
	}
	if answer := d.requestOver(); answer != nil {
		return answer, nil
	}
	if d.latest.Live() && d.latest.editedFrom(d.digest) {
		return d.answerUnedited(), nil
	}

	v := d.verdict
	d.budgets = d.checkBudgets(&v, d.debits)
	if d.latest.Live() {
		if err := d.endIfStale(&v); err != nil {
			return nil, err
		}
	}

	// The first answer after a review has ended says why it did. Later answers do not.
	answer, err := d.conclude(&v)
	if err == nil && len(d.request.GetUndeliveredReasons()) > 0 {
		answer.Reasons = slices.Concat(answer.Reasons, d.request.GetUndeliveredReasons())
		d.request.UndeliveredReasons = nil
		d.saveRequest()
	}
	return answer, err
}

// requestOver answers for a request that has had its permit, or was refused for good, and for a
// call that the policy could not judge. None of these touches a live review.
func (d *decision) requestOver() *Answer {
	if id := d.request.GetPermitId(); id != "" {
		return alreadyUsed("request", id, d.Permits.Get(id))
	}
	if status := d.latest.status(); status == Rejected || status == Cancelled {
		d.cited = d.latest
		return deny(d.latest.Shown.GetEnding().GetReasons())
	}
	if len(d.verdict.Faults) > 0 {
		return deny(d.verdict.Faults)
	}
	return nil
}

// answerUnedited answers the original of a call that a reviewer has since edited.
func (d *decision) answerUnedited() *Answer {
	d.cited = d.latest
	if d.latest.status() == Pending {
		return &Answer{Decision: NeedsReview, Reasons: reasonsOf(d.latest.Shown.GetRequirements())}
	}
	return deny(because(CodeApprovedWithEdits,
		"a reviewer approved this call with edits: send the arguments in the review"))
}

func (d *decision) endIfStale(v *Verdict) error {
	r := d.latest
	reasons, changes := r.Stale(d.Proposal, v.Requirements)
	if voters := r.voters(); len(reasons) == 0 && len(voters) > 0 {
		if d.VoterCheck.ReviewID != r.Shown.GetId() || !slices.Equal(d.VoterCheck.Voters, voters) {
			return &VotersUnchecked{Review: r.Copy()}
		}
		for _, voter := range d.VoterCheck.Lost {
			reasons = append(reasons, reason(CodeRequirementsChanged, "", "%s may no longer approve this call", voter))
		}
	}
	if len(reasons) == 0 {
		return nil
	}
	d.end(r, Superseded, &assentv1.Ending{Reasons: reasons, Changes: changes}, nil)
	d.request.UndeliveredReasons = reasons
	if len(changes) > 0 && d.call.RequestID != "" {
		d.countChange(changes)
	}
	d.saveRequest()
	return nil
}

func (d *decision) countChange(changes []*assentv1.Change) {
	fields := d.request.GetChangedFields()
	for _, change := range changes {
		fields = append(fields, change.GetField())
	}
	slices.Sort(fields)
	fields = slices.Compact(fields)
	d.request.ChangedFields = fields[:min(len(fields), maxChanges)]
	d.request.ChangeCount++
}

func (d *decision) conclude(v *Verdict) (*Answer, error) {
	if d.request.GetChangeCount() >= maxChangedReviews {
		fields := d.request.GetChangedFields()
		return deny([]*assentv1.Reason{
			reason(CodeUnstableState, fields[0], "%d reviews of this request ended because %s kept changing",
				maxChangedReviews, strings.Join(fields, ", ")),
		}), nil
	}

	said, reasons := v.answer()
	if said == Deny {
		d.supersede(reasons)
		return deny(reasons), nil
	}
	requirements := v.Requirements
	if d.latest.Live() && d.latest.Shown.GetEditedBy() != "" {
		requirements = d.latest.Shown.GetRequirements() // they hold even if policy would allow the edited call
	}
	if len(requirements) == 0 {
		return d.allow(reasons, nil), nil
	}

	if rejection := d.recentRejection(requirements); rejection != nil {
		d.cited = rejection
		d.supersede(rejection.Shown.GetEnding().GetReasons())
		return deny(rejection.Shown.GetEnding().GetReasons()), nil
	}
	if !d.latest.Live() {
		if err := d.openReview(v); err != nil {
			return nil, err
		}
	}
	d.cited = d.latest
	if d.latest.status() == Approved {
		return d.allow(because(CodeApproved, "approved by %s", strings.Join(d.latest.voters(), ", ")), d.latest), nil
	}
	return &Answer{Decision: NeedsReview, Reasons: reasonsOf(requirements)}, nil
}

func (d *decision) recentRejection(requirements []*assentv1.Requirement) *Review {
	r := d.pointedReview(rejectionPointer(d.rejectionKey()))
	if r == nil {
		return nil
	}
	age := d.Now.Sub(r.Shown.GetEnding().GetTime().AsTime()) + r.setBackSince(d.Moment)
	if age >= shortest(requirements, reviewTTL) {
		return nil
	}
	return r
}

func (d *decision) allow(reasons []*assentv1.Reason, approval *Review) *Answer {
	answer := &Answer{Decision: Allow, Reasons: reasons}
	if d.Attempt == nil {
		return answer
	}
	answer.Permit = d.issue(approval)
	if approval != nil {
		d.end(approval, Used, &assentv1.Ending{Reasons: reasons, PermitId: answer.Permit.ID}, nil)
	} else {
		d.supersede(reasons)
	}
	return answer
}

// supersede ends the live review, if any, because the call has been answered without it.
func (d *decision) supersede(reasons []*assentv1.Reason) {
	if d.latest.Live() {
		d.end(d.latest, Superseded, &assentv1.Ending{Reasons: reasons}, nil)
	}
}

func (d *decision) openReview(v *Verdict) error {
	if err := d.checkPendingLimits(d.call.Runner.ID, d.call.Actor.ID); err != nil {
		return err
	}
	d.saveRequest()
	r := d.newReview(d.key, d.Proposal, v, d.budgets)
	r.Shown.Reasons = append(r.Shown.Reasons, d.request.GetUndeliveredReasons()...)
	d.open(r, d.latest, d.Proposal)
	if d.call.RequestID == "" {
		d.Pointers.Put(joinPointer(d.digest), &ledgerv2.Pointer{Id: r.Shown.GetId()})
	}
	d.latest = r
	return nil
}

func (d *decision) saveRequest() {
	if d.key == "" {
		d.key = RequestKey("", d.NewID(""), d.call.Runner.ID, d.call.Actor.ID)
	}
	d.Requests.Put(d.key, d.request)
}

func (d *decision) logAnswer(answer *Answer) {
	decided := &assentv1.Decided{
		Call:          d.recorded,
		RunnerGroups:  d.call.Runner.Groups,
		EvaluatedAt:   timestamppb.New(d.evaluatedAt),
		Decision:      answer.Decision,
		Reasons:       answer.Reasons,
		PolicyVersion: d.verdict.PolicyVersion,
		Digest:        d.digest,
		Budgets:       d.budgets,
	}
	var reasons []*assentv1.Reason
	decided.PolicyDecision, reasons = d.verdict.answer()
	switch decided.GetPolicyDecision() {
	case Deny:
		decided.PolicyReasons = reasons
	case NeedsReview:
		decided.PolicyRequirements = d.verdict.Requirements
	}
	if d.Attempt != nil {
		decided.Verify, decided.AttemptId, decided.Audience = true, d.Attempt.ID, d.Attempt.Audience
	}
	event := subjectOf(d.call.Runner.ID, d.recorded, answer.Review.GetId())
	event.PermitId, event.What = answer.Used.GetId(), &assentv1.Event_Decided{Decided: decided}
	if answer.Permit != nil {
		event.PermitId, decided.Replayed = answer.Permit.ID, answer.Permit.Replayed
	}
	d.Log(d.key, event)
}
