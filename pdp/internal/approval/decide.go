package approval

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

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
	joined  bool    // the call has just been found to be a resend, of the request with key
	latest  *Review // the request's latest review, live or not
	cited   *Review // the review that the answer rests on
	budgets []*assentv1.BudgetUse
	covers  []cover
	grants  []*Grant     // those that the answer rests on
	left    *sessionEdit // what a permit would leave in the session
}

// Decide answers a call and logs the answer. It fails with a *Refusal, or with an error that says what to do before
// trying again: ErrPolicyMoved, ErrNoSummary, *MemoryMoved, *Unjudged, *VotersUnchecked or *GrantUnchecked.
func (s *State) Decide(p *Proposal) (*Answer, error) {
	if p.verdict.PolicyVersion != s.Policy.Version {
		return nil, ErrPolicyMoved
	}
	if p.readMemory {
		if current := s.Sessions.Get(p.sessionKey).Memory(s.Moment); !current.equal(p.memory) {
			return nil, &MemoryMoved{Memory: current}
		}
	}
	if p.sessionKey == "" && len(p.verdict.Remember) > 0 {
		p.sessionKey = SessionKeyOf(p.call.Unchecked())
	}
	d := &decision{State: s, Proposal: p}
	answer, err := d.decide()
	if err != nil {
		return nil, err
	}
	if p.sessionKey != "" {
		unchanged := s.editSession(p.sessionKey, 0)
		unchanged.save() // any call keeps a session from being idle
	}
	if d.joined {
		s.Requests.Put(p.requestKey, &ledgerv2.Request{ResendOf: []byte(d.key)})
	}
	answer.Review = d.cited.Copy()
	d.logAnswer(answer)
	s.endIfUsedUp(d.grants)
	return answer, nil
}

// observe gives the answer of the policy and the budgets alone. The call will run, so its session must know of it.
func (d *decision) observe() *Answer {
	v := d.verdict
	d.key, d.budgets = d.requestKey, d.checkBudgets(&v, d.debits)
	said, reasons := v.answer()
	if left := d.planMemory(); left != nil && left.fits() {
		left.save()
	} else if left != nil && said != Deny {
		return deny(left.whyFull())
	}
	return &Answer{Decision: said, Reasons: reasons}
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
	if d.requestKey != "" && d.call.Resend && proto.Size(d.request) == 0 {
		d.joinFirstRequest()
	}
	if first := d.request.GetResendOf(); len(first) > 0 {
		d.key, d.request = string(first), d.requestAt(string(first))
	}
	d.latest = d.review(d.request.GetReviewId())
}

// joinFirstRequest makes a new request one with the request that has the same call under review, if there is one.
func (d *decision) joinFirstRequest() {
	first := d.pointedReview(resendPointer(d.call.Session, d.digest))
	if first == nil {
		return
	}
	r := d.latestOf(first)
	if r.Live() && (r.Shown.GetDigest() == d.digest || r.editedFrom(d.digest)) {
		d.request, d.joined = &ledgerv2.Request{ResendOf: r.Request}, true
	}
}

func (d *decision) decide() (*Answer, error) {
	if d.Observe {
		return d.observe(), nil
	}
	d.findRequest()
	if answer := d.attemptOver(); answer != nil {
		return answer, nil
	}
	if answer := d.requestOver(); answer != nil {
		return answer, nil
	}
	if d.latest.NeedsJudging(d.Policy) {
		return nil, &Unjudged{ReviewID: d.latest.Shown.GetId()}
	}
	if d.latest.Live() && d.latest.editedFrom(d.digest) {
		return d.answerUnedited(), nil
	}

	v := d.verdict
	d.budgets = d.checkBudgets(&v, d.debits)
	ungranted, err := d.findGrants(v.Requirements)
	if err == nil && d.latest.Live() {
		err = d.endIfStale(ungranted)
	}
	if err != nil {
		return nil, err
	}

	// The first answer after a review has ended says why it did. Later answers do not.
	answer, err := d.conclude(&v, ungranted)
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
	if status := d.latest.status(); status == Rejected && !d.latest.RejectedLate || status == Cancelled {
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

func (d *decision) endIfStale(requirements []*assentv1.Requirement) error {
	r := d.latest
	reasons, changes := r.Stale(d.Proposal, requirements)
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

func (d *decision) conclude(v *Verdict, ungranted []*assentv1.Requirement) (*Answer, error) {
	if d.request.GetChangeCount() >= maxChangedReviews {
		fields := d.request.GetChangedFields()
		return deny([]*assentv1.Reason{
			reason(CodeUnstableState, fields[0], "%d reviews of this request ended because %s kept changing",
				maxChangedReviews, strings.Join(fields, ", ")),
		}), nil
	}

	said, reasons := v.answer()
	d.left = d.planMemory()
	if said != Deny && d.left != nil && !d.left.fits() {
		said, reasons = Deny, d.left.whyFull()
	}
	if said == Deny {
		d.supersede(reasons)
		return deny(reasons), nil
	}
	requirements := v.Requirements
	if d.latest.Live() && d.latest.Shown.GetEditedBy() != "" {
		requirements = d.latest.Shown.GetRequirements() // they hold even if policy would allow the edited call
		ungranted = requirements
	}
	if len(requirements) == 0 {
		return d.allow(reasons, nil), nil
	}

	if rejection := d.recentRejection(d.rejectionKey(), requirements); rejection != nil {
		d.cited = rejection
		d.supersede(rejection.Shown.GetEnding().GetReasons())
		return deny(rejection.Shown.GetEnding().GetReasons()), nil
	}
	if d.latest.status() == Approved {
		d.cited, d.grants = d.latest, d.grantsNeeded(d.latest)
		approved := because(CodeApproved, "approved by %s", strings.Join(d.latest.voters(), ", "))
		return d.allow(append(approved, grantedReasons(d.grants)...), d.latest), nil
	}
	if len(ungranted) == 0 {
		d.grants = d.grantsNeeded(nil)
		return d.allow(grantedReasons(d.grants), nil), nil
	}
	if !d.latest.Live() {
		v.Requirements = ungranted
		if err := d.openReview(v); err != nil {
			return nil, err
		}
	}
	d.cited, d.grants = d.latest, d.grantsNeeded(d.latest)
	return &Answer{Decision: NeedsReview, Reasons: reasonsOf(ungranted)}, nil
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
	if v.LacksSummary {
		return ErrNoSummary
	}
	if err := d.checkPendingLimits(d.call.Runner.ID, d.call.Actor.ID); err != nil {
		return err
	}
	d.saveRequest()
	r := d.newReview(d.key, d.Proposal, v, d.budgets)
	r.Shown.Reasons = append(r.Shown.Reasons, d.request.GetUndeliveredReasons()...)
	d.open(r, d.latest, d.Proposal)
	if d.call.RequestID == "" {
		d.Pointers.Put(joinPointer(d.digest), &ledgerv2.Pointer{Id: r.Shown.GetId()})
	} else if d.call.Resend {
		d.Pointers.Put(resendPointer(d.call.Session, d.digest), &ledgerv2.Pointer{Id: r.Shown.GetId()})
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
