package approval

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"

	ledgerv2 "github.com/assent-pdp/assent/gen/assent/ledger/v2"
	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
)

// Ballot is a reviewer's vote to approve, with what the policy said about the reviewer and any edit.
type Ballot struct {
	ReviewID  string
	Digest    string // of the call that the reviewer saw
	Reviewer  Reviewer
	Rationale string

	Edit          *Proposal          // the call as the reviewer changed it, if they did
	Ineligible    []*assentv1.Reason // why the policy refuses this reviewer
	PolicyVersion string
}

// Approve counts a vote and gives the review, which after an edit is a new one.
func (s *State) Approve(b *Ballot) (*assentv1.Review, error) {
	r, err := s.reviewFor(b.Reviewer, b.ReviewID)
	if err != nil {
		return nil, err
	}
	if b.Digest != r.Shown.GetDigest() {
		return nil, refuse(DigestMismatch, "that is not the digest of review %s: read the review again", b.ReviewID)
	}
	if first := s.alreadyCounted(r, b); first != nil {
		return first.Copy(), nil
	}
	switch {
	case !r.Live():
		return nil, r.hasEnded()
	case r.status() == Approved:
		return nil, refuse(AlreadyApproved, "review %s has all the votes that it needs", b.ReviewID)
	case b.PolicyVersion != s.Policy.Version:
		return nil, ErrPolicyMoved
	}

	var edited *Review
	if b.Edit != nil {
		if edited, err = s.reviewOfEdit(r, b); err != nil {
			return nil, err
		}
	}
	if len(b.Ineligible) > 0 {
		return nil, refuse(Ineligible, "the policy does not let you approve this call: %s", describe(b.Ineligible))
	}
	if edited != nil {
		s.replaceWithEdit(r, edited, b)
		r = edited
	}
	s.count(r, b)
	return r.Copy(), nil
}

func (s *State) reviewFor(who Reviewer, id string) (*Review, error) {
	r := s.review(id)
	if r == nil {
		return nil, NoSuchReview(id)
	}
	return r, who.Authorize(r.Shown)
}

// alreadyCounted finds the review on which this same vote was counted before, so that a retry is no error.
func (s *State) alreadyCounted(r *Review, b *Ballot) *Review {
	if b.Edit != nil {
		r = s.review(r.Shown.GetNextReviewId())
		if r == nil || r.Shown.GetEditedBy() != b.Reviewer.ID || r.Shown.GetDigest() != b.Edit.digest {
			return nil
		}
	}
	if !slices.ContainsFunc(r.voters(), b.Reviewer.is) {
		return nil
	}
	return r
}

func (s *State) count(r *Review, b *Ballot) {
	who := b.Reviewer
	vote := &assentv1.Vote{
		Reviewer:  who.ID,
		Groups:    who.Groups,
		Issuer:    who.Issuer,
		Rationale: b.Rationale,
		Time:      timestamppb.New(s.Now),
	}
	r.Shown.Votes = append(r.Shown.Votes, vote)
	tallyVotes(r.Shown)
	if r.Shown.GetVotesNeeded() == 0 {
		s.countPending(r, -1)
		r.Shown.Status, r.RemindAt = Approved, 0
		r.Shown.ExpiresAt = timestamppb.New(s.Now.Add(shortest(r.Shown.GetRequirements(), approvalTTL)))
	}
	s.save(r)

	event := r.event()
	event.What = &assentv1.Event_Voted{
		Voted: &assentv1.Voted{Vote: vote, Digest: r.Shown.GetDigest(), VotesNeeded: r.Shown.GetVotesNeeded()},
	}
	s.Log(string(r.Request), event)
}

func (r *Review) voters() []string {
	ids := make([]string, len(r.Shown.GetVotes()))
	for i, vote := range r.Shown.GetVotes() {
		ids[i] = vote.GetReviewer()
	}
	return ids
}

// Reject refuses a request for good, by any of its reviews.
func (s *State) Reject(who Reviewer, reviewID, rationale string) (*assentv1.Review, error) {
	named, err := s.reviewFor(who, reviewID)
	if err != nil {
		return nil, err
	}
	r := s.latestOf(named)
	if err := who.Authorize(r.Shown); err != nil {
		return nil, err
	}
	if r.status() == Rejected && r.Shown.GetEnding().GetBy() == who.ID {
		return r.Copy(), nil
	}
	if !r.Live() {
		return nil, r.hasEnded()
	}
	reasons := because(CodeRejected, "rejected by %s: %s", who.ID, rationale)
	s.end(r, Rejected, &assentv1.Ending{By: who.ID, Rationale: rationale, Reasons: reasons}, who.Groups)
	for _, key := range r.RejectionKeys {
		s.Pointers.Put(rejectionPointer(key), &ledgerv2.Pointer{Id: r.Shown.GetId()})
	}
	return r.Copy(), nil
}

func describe(reasons []*assentv1.Reason) string {
	parts := make([]string, len(reasons))
	for i, reason := range reasons {
		parts[i] = reason.GetMessage() + " (" + reason.GetCode() + ")"
	}
	return strings.Join(parts, "; ")
}
