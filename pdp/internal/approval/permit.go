package approval

import (
	"bytes"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	ledgerv2 "github.com/assent-pdp/assent/gen/assent/ledger/v2"
	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/call"
	"github.com/assent-pdp/assent/pdp/internal/words"
)

// Permit lets a runner run one call, once.
type Permit struct {
	ID           string
	IssuedAt     time.Time
	ExpiresAt    time.Time
	Facts        []*assentv1.Fact
	StateVersion string
	Replayed     bool
	// RemembersSuccess says that a report of success will leave values in the session.
	RemembersSuccess bool
	// Grants are those that it used. They may have only what ParseGrantInBrief reads.
	Grants []*assentv1.Grant
}

// Preconditions gives the permit's facts by path, from the call that it was issued to.
func (p *Permit) Preconditions(c call.Masked) (present call.Object, absent []string) {
	present = make(call.Object, len(p.Facts))
	for _, fact := range p.Facts {
		if fact.GetValueJson() == "" {
			absent = append(absent, fact.GetPath())
		} else {
			present[fact.GetPath()] = factAt(c, stored(call.ParsePath(fact.GetPath())))
		}
	}
	return present, absent
}

// PreconditionsJSON is the canonical form of the facts that are present.
func (p *Permit) PreconditionsJSON() string {
	b := append(make([]byte, 0, 128), '{')
	for _, fact := range p.Facts { // in order of their paths, which are ASCII
		if fact.GetValueJson() == "" {
			continue
		}
		if len(b) > 1 {
			b = append(b, ',')
		}
		b = append(append(call.AppendCanonical(b, fact.GetPath()), ':'), fact.GetValueJson()...)
	}
	return string(append(b, '}'))
}

// issue spends the request, the attempt, the budgets and a use of each grant.
// If there is an approval, the caller must end it.
func (d *decision) issue(approval *Review) *Permit {
	id := d.NewPermitID()
	d.request.PermitId = id
	d.saveRequest()
	record := &ledgerv2.Permit{
		Request:      []byte(d.key),
		Subject:      subjectOf(d.call.Runner.ID, d.recorded, ""),
		Terms:        d.boundHash(),
		IssuedAt:     d.Now.UnixMicro(),
		Ttl:          d.Limits.PermitTTL.Microseconds(),
		SetBack:      d.Clock.GetSetBack(),
		StateVersion: d.call.StateVersion,
		Charges:      d.charge(d.debits),
		GrantIds:     d.countUses(d.grants),
	}
	if d.left != nil {
		d.left.save()
		record.Terms = append(record.Terms, d.unboundHash()...)
		record.Reserved = afterSuccess(d.verdict.Remember)
		if len(record.GetReserved()) > 0 {
			record.Session = []byte(d.sessionKey)
		}
	}
	if approval != nil {
		record.Subject.ReviewId = approval.Shown.GetId()
	}
	d.Permits.Put(id, record)
	if d.Attempt.ID != "" {
		d.Pointers.Put(attemptPointer(d.call.Runner.ID, d.Attempt.ID), &ledgerv2.Pointer{Id: id})
	}
	return d.permit(id, record, approval)
}

// boundHash hashes everything that must be unchanged for an attempt to get its permit again.
func (d *decision) boundHash() []byte {
	return hashFacts(d.facts, d.call.RequestID, d.digest, Ordinal(d.Policy.Number), d.Attempt.Audience)[:KeySize]
}

// unboundHash hashes what else policy sees of a call, but for the memory. A permit that writes to the memory keeps it
// after its boundHash, since a policy may deny the retry because of what the permit itself left.
func (d *decision) unboundHash() []byte {
	return hashFacts(nil, d.recorded.GetStateJson(), d.call.Session, Key(d.call.Runner.Groups...))[:KeySize]
}

func (d *decision) permit(id string, record *ledgerv2.Permit, approval *Review) *Permit {
	facts := d.facts
	if approval != nil {
		facts = approval.Shown.GetFacts() // the review may bind more facts than the policy does now
	}
	var grants []*assentv1.Grant
	for _, g := range d.grants {
		grants = append(grants, g.Shown)
	}
	return &Permit{
		Grants:           grants,
		ID:               id,
		IssuedAt:         time.UnixMicro(record.GetIssuedAt()),
		ExpiresAt:        time.UnixMicro(record.GetIssuedAt() + record.GetTtl()),
		Facts:            facts,
		StateVersion:     record.GetStateVersion(),
		RemembersSuccess: len(record.GetReserved()) > 0,
	}
}

// attemptOver answers an attempt that has had its permit. If nothing has changed and the permit is
// still good, the attempt gets it again, so that a runner can recover from a lost reply.
func (d *decision) attemptOver() *Answer {
	if d.Attempt == nil || d.Attempt.ID == "" {
		return nil
	}
	id := d.Pointers.Get(attemptPointer(d.call.Runner.ID, d.Attempt.ID)).GetId()
	if id == "" {
		return nil
	}
	record := d.Permits.Get(id)
	approval := d.review(record.GetSubject().GetReviewId())
	said, _ := d.verdict.answer()
	unbound, isSameCall := bytes.CutPrefix(record.GetTerms(), d.boundHash())
	isDenied := said == Deny && (!d.readMemory || !bytes.Equal(unbound, d.unboundHash()))
	if isDenied || !isSameCall || !d.isUsable(record) ||
		(approval != nil && (approval.Shown.GetErased() || len(approval.changesIn(d.Proposal)) > 0)) {
		return alreadyUsed("attempt", id, record)
	}

	d.key, d.cited = string(record.GetRequest()), approval
	for _, id := range record.GetGrantIds() {
		d.grants = append(d.grants, &Grant{d.Grants.Get(id)})
	}
	answer := &Answer{Decision: Allow, Reasons: allowed, Permit: d.permit(id, record, approval)}
	answer.Permit.Replayed = true
	if approval != nil {
		answer.Reasons = approval.Shown.GetEnding().GetReasons()
	} else if len(answer.Permit.Grants) > 0 {
		answer.Reasons = grantedReasons(d.grants)
	}
	return answer
}

// isUsable says no if the clock has been set back since, because the permit's expiry is then too late.
func (s *State) isUsable(permit *ledgerv2.Permit) bool {
	return permit.GetOutcome() == assentv1.Outcome_OUTCOME_UNSPECIFIED && permit.GetSetBack() == s.Clock.GetSetBack() &&
		s.Now.UnixMicro() < permit.GetIssuedAt()+permit.GetTtl()
}

func alreadyUsed(what, id string, record *ledgerv2.Permit) *Answer {
	answer := deny(because(CodeAlreadyUsed, "this %s has had its permit, %s (outcome: %s)", what, id,
		outcomeName(record.GetOutcome())))
	answer.Used = &assentv1.UsedPermit{Id: id, Outcome: record.GetOutcome()}
	return answer
}

func outcomeName(outcome assentv1.Outcome) string {
	if outcome == assentv1.Outcome_OUTCOME_UNSPECIFIED {
		return "not reported"
	}
	return words.Name(outcome)
}

// Report records what came of one of a runner's permits.
func (s *State) Report(runner string, report *assentv1.ReportRequest) (*assentv1.UsedPermit, error) {
	id := report.GetPermitId()
	if id == "" {
		id = s.Pointers.Get(attemptPointer(runner, report.GetAttemptId())).GetId()
	}
	record := s.Permits.Get(id)
	if record == nil || record.GetSubject().GetRunner() != runner {
		return nil, NoSuchPermit(report.GetPermitId() + report.GetAttemptId())
	}
	used := &assentv1.UsedPermit{Id: id, Outcome: report.GetOutcome()}
	switch record.GetOutcome() {
	case report.GetOutcome():
		return used, nil
	case assentv1.Outcome_OUTCOME_UNSPECIFIED, assentv1.Outcome_OUTCOME_UNKNOWN:
	default:
		return nil, refuse(OutcomeFinal, "permit %s was reported as %s, which is final", id,
			outcomeName(record.GetOutcome()))
	}

	reported := &assentv1.Reported{
		Outcome:         report.GetOutcome(),
		Detail:          report.GetDetail(),
		IssuedAt:        timestamppb.New(time.UnixMicro(record.GetIssuedAt())),
		ResolvesUnknown: record.GetOutcome() == assentv1.Outcome_OUTCOME_UNKNOWN,
	}
	event, key := proto.CloneOf(record.GetSubject()), string(record.GetRequest())
	event.PermitId, event.What = id, &assentv1.Event_Reported{Reported: reported}
	if hadNoEffect(report.GetOutcome()) {
		request := s.requestAt(key)
		request.PermitId = ""
		s.Requests.Put(key, request)
		s.refund(record.GetCharges())
	}
	if len(record.GetReserved()) > 0 && report.GetOutcome() != assentv1.Outcome_OUTCOME_UNKNOWN {
		succeeded := report.GetOutcome() == assentv1.Outcome_OUTCOME_SUCCEEDED
		s.settleReserved(record, succeeded)
		if succeeded {
			reported.Remember = record.GetReserved()
		}
	}
	record.Outcome = report.GetOutcome()
	s.Permits.Put(id, TrimPermit(record))
	s.Log(key, event)
	return used, nil
}

// TrimPermit drops what is no longer needed once a permit's outcome is final.
func TrimPermit(record *ledgerv2.Permit) *ledgerv2.Permit {
	outcome, subject := record.GetOutcome(), record.GetSubject()
	if outcome == assentv1.Outcome_OUTCOME_UNSPECIFIED || outcome == assentv1.Outcome_OUTCOME_UNKNOWN {
		return record
	}
	return &ledgerv2.Permit{
		Request: record.GetRequest(),
		Subject: &assentv1.Event{Runner: subject.GetRunner(), ReviewId: subject.GetReviewId()},
		Outcome: outcome,
	}
}

func hadNoEffect(outcome assentv1.Outcome) bool {
	return outcome == assentv1.Outcome_OUTCOME_NOT_EXECUTED || outcome == assentv1.Outcome_OUTCOME_CONFLICT
}
