package approval

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	ledgerv2 "github.com/assent-pdp/assent/gen/assent/ledger/v2"
	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
)

// Grant is a stored grant, with the methods that govern it. A nil Grant is not live.
type Grant struct{ *ledgerv2.Grant }

// Live reports whether the grant has not ended.
func (g *Grant) Live() bool { return g != nil && g.Shown.GetEnding() == nil }

// Due is when the grant expires, plus how far the clock had been set back when it was made.
func (g *Grant) Due() int64 { return g.Shown.GetExpiresAt().AsTime().UnixMicro() + g.SetBack }

// LacksOffer reports whether no grant can satisfy an entry.
func LacksOffer(entry *assentv1.Requirement) bool { return entry.GetGrant() == nil }

// grantPointer leads to the latest grant that satisfies an entry, for calls of one tool by one actor.
func grantPointer(entry *assentv1.Requirement, runner string, c *assentv1.Call, tool string) string {
	actor := c.GetActor()
	key := appendKey(make([]byte, 0, 256), runner, actor.GetId(), actor.GetOnBehalfOf(), grantSession(entry, c), tool)
	return string(appendRequirement(key, entry))
}

func grantSession(entry *assentv1.Requirement, c *assentv1.Call) string {
	if entry.GetGrant().GetScope() == assentv1.GrantScope_GRANT_SCOPE_ACTOR {
		return ""
	}
	return c.GetSession()
}

// checkGrantTerms refuses a vote that asks for a grant which it cannot have.
func (r *Review) checkGrantTerms(b *Ballot) error {
	switch {
	case b.Grant == nil:
		return nil
	case b.Edit != nil:
		return refuse(GrantNotOffered, "an edited call makes no grant: vote without the edit or without the grant")
	case b.Reviewer.AsRequester:
		return refuse(GrantNotOffered, "only a reviewer, with their own credential, can ask for a grant")
	}
	var tooNarrow *assentv1.GrantOffer
	for _, entry := range r.Shown.GetRequirements() {
		offer := entry.GetGrant()
		if offer == nil || !b.Reviewer.countsToward(entry, r.Shown.GetCall().GetActor()) {
			continue
		}
		if b.Grant.GetDuration().AsDuration() <= offer.GetDuration().AsDuration() &&
			(offer.GetUses() == 0 || b.Grant.GetUses() <= offer.GetUses()) {
			return nil
		}
		tooNarrow = offer
	}
	switch {
	case tooNarrow == nil:
		return refuse(GrantNotOffered, "review %s offers you no grant: vote without one", b.ReviewID)
	case b.Grant.GetDuration().AsDuration() > tooNarrow.GetDuration().AsDuration():
		return refuse(GrantNotOffered, "a vote can only narrow the offer, which is for at most %v",
			tooNarrow.GetDuration().AsDuration())
	default:
		return refuse(GrantNotOffered, "a vote can only narrow the offer, which is for at most %d uses",
			tooNarrow.GetUses())
	}
}

// grantsOf gives the grants that a review's approval makes: one for each offer that a whole quorum asked for.
func (s *State) grantsOf(r *Review) (grants []*Grant) {
	c := r.Shown.GetCall()
	for _, entry := range r.Shown.GetRequirements() {
		offer := entry.GetGrant()
		isTwin := func(g *Grant) bool { // it differs only in its message, so one grant serves both
			return bytes.Equal(appendRequirement(nil, g.Shown.GetRequirement()), appendRequirement(nil, entry))
		}
		if offer == nil || slices.ContainsFunc(grants, isTwin) {
			continue
		}
		votes := slices.DeleteFunc(slices.Clone(r.Shown.GetVotes()), func(vote *assentv1.Vote) bool {
			return vote.GetGrant() == nil || !slices.Contains(entry.GetApprovedBy(), vote.GetReviewer())
		})
		if len(votes) < int(max(entry.GetQuorum(), 1)) {
			continue
		}
		duration, uses := offer.GetDuration(), offer.GetUses()
		for _, vote := range votes {
			duration, uses = narrower(duration, uses, vote.GetGrant())
		}
		tools := append([]string{c.GetTool()}, offer.GetTools()...)
		slices.Sort(tools)
		grants = append(grants, &Grant{&ledgerv2.Grant{
			Activation: s.Policy.Number,
			SetBack:    s.Clock.GetSetBack(),
			Shown: &assentv1.Grant{
				Id:          s.NewID("grt_"),
				ReviewId:    r.Shown.GetId(),
				Runner:      r.Shown.GetRunner(),
				Actor:       c.GetActor().GetId(),
				Requester:   c.GetActor().GetOnBehalfOf(),
				Session:     grantSession(entry, c),
				Tools:       slices.Compact(tools),
				Requirement: shallow(entry),
				Votes:       votes,
				CreatedAt:   timestamppb.New(s.Now),
				ExpiresAt:   timestamppb.New(s.Now.Add(duration.AsDuration())),
				MaxUses:     uses,
			},
		}})
	}
	return grants
}

func narrower(duration *durationpb.Duration, uses int32, asked *assentv1.GrantTerms) (*durationpb.Duration, int32) {
	if asked.GetDuration() != nil && asked.GetDuration().AsDuration() < duration.AsDuration() {
		duration = asked.GetDuration()
	}
	if asked.GetUses() > 0 && (uses == 0 || asked.GetUses() < uses) {
		uses = asked.GetUses()
	}
	return duration, uses
}

// putGrant stores a new grant. One that it displaces ends, so that revoking the new one leaves nothing behind.
func (s *State) putGrant(g *Grant, r *Review) {
	id := g.Shown.GetId()
	var pointers []string
	for _, tool := range g.Shown.GetTools() {
		pointer := grantPointer(g.Shown.GetRequirement(), g.Shown.GetRunner(), r.Shown.GetCall(), tool)
		if older := s.grant(s.GrantPointers.Get(pointer).GetId()); older.Live() {
			s.endGrant(older, &assentv1.Ending{Reasons: because(CodeGrantReplaced, "grant %s took its place", id)})
		}
		pointers = append(pointers, pointer)
	}
	for _, pointer := range pointers {
		s.GrantPointers.Put(pointer, &ledgerv2.Pointer{Id: id})
	}
	s.Grants.Put(id, g.Grant)
	s.GrantUses.Put(id, &ledgerv2.Count{}) // a count that is absent would be searched for until the first use
	event := r.event()
	event.What = &assentv1.Event_GrantMade{GrantMade: g.Shown}
	s.Log(string(r.Request), event)
}

// grant gives the grant with that id as it stands now, or nil. It commits an ending that time or policy has brought.
func (s *State) grant(id string) *Grant {
	if id == "" {
		return nil
	}
	return s.grantOf(s.Grants.Get(id))
}

func (s *State) grantOf(record *ledgerv2.Grant) *Grant {
	if record == nil {
		return nil
	}
	g := &Grant{record}
	if !g.Live() {
		return g
	}
	switch {
	case g.Activation < s.Policy.Restored:
		s.endGrant(g, &assentv1.Ending{Reasons: because(CodeLedgerRestored,
			"the ledger was restored from a backup, and cannot know what became of the grant")})
	case g.Activation < s.Policy.Rules:
		s.endGrant(g, &assentv1.Ending{Reasons: because(CodePolicyChanged,
			"the policy's rules have changed since the grant was made, or an admin voided it")})
	case !s.Now.Before(s.expiryOf(g)) || g.SetBack < s.Clock.GetUnobserved():
		s.endGrant(g, &assentv1.Ending{Reasons: because(CodeGrantExpired, "the grant's time is up")})
	}
	return g
}

// expiryOf moves back with the clock, so that a grant lasts no longer than it was meant to.
func (s *State) expiryOf(g *Grant) time.Time { return time.UnixMicro(g.Due() - s.Clock.GetSetBack()) }

func (s *State) endGrant(g *Grant, ending *assentv1.Ending) {
	shown := s.Grants.Get(g.Shown.GetId()).Shown // g may have been read in brief
	ending.Time = timestamppb.New(s.Now)
	shown.Ending, shown.Uses = ending, s.GrantUses.Get(shown.GetId()).GetUses()
	s.Grants.Put(shown.GetId(), g.Grant)
	s.Log("", &assentv1.Event{
		Runner:    shown.GetRunner(),
		Actor:     shown.GetActor(),
		Requester: shown.GetRequester(),
		Session:   shown.GetSession(),
		What: &assentv1.Event_GrantEnded{
			GrantEnded: &assentv1.GrantEnded{GrantId: shown.GetId(), Ending: ending, Uses: shown.GetUses()},
		},
	})
}

// Grant gives a grant as it stands now, with its uses, or nil.
func (s *State) Grant(id string) *assentv1.Grant {
	g := s.grant(id)
	if g == nil {
		return nil
	}
	shown := shallow(g.Shown)
	if g.Live() {
		shown.Uses, shown.ExpiresAt = s.GrantUses.Get(id).GetUses(), timestamppb.New(s.expiryOf(g))
	}
	return shown
}

// KeepsGrant reports whether this person, as they are now, may answer the entry that a grant satisfies.
func (who Reviewer) KeepsGrant(grant *assentv1.Grant) bool {
	return who.countsToward(grant.GetRequirement(),
		&assentv1.Actor{Id: grant.GetActor(), OnBehalfOf: grant.GetRequester()})
}

// MayRevoke reports whether this person voted for a grant, or could have.
func (who Reviewer) MayRevoke(grant *assentv1.Grant) bool {
	return who.KeepsGrant(grant) || slices.Contains(votersOf(grant.GetVotes()), who.ID)
}

// Revoke ends a grant, if it is live. An admin may end any.
func (s *State) Revoke(who Reviewer, isAdmin bool, grantID, rationale string) (*assentv1.Grant, error) {
	g := s.grant(grantID)
	switch {
	case g == nil:
		return nil, refuse(GrantNotFound, "there is no grant %+q", grantID)
	case !isAdmin && !who.MayRevoke(g.Shown):
		return nil, refuse(NotAnApprover, "grant %s is for other reviewers, or an admin, to revoke", grantID)
	}
	s.revoke(g, who.ID, rationale)
	return s.Grant(grantID), nil
}

func (s *State) revoke(g *Grant, by, rationale string) {
	if g.Live() {
		s.endGrant(g,
			&assentv1.Ending{By: by, Rationale: rationale, Reasons: because(CodeGrantRevoked, "revoked by %s", by)})
	}
}

// EndForLostVoters ends a grant, if it is live, because these people may no longer answer its entry.
func (s *State) EndForLostVoters(grantID string, lost []string) {
	if g := s.grant(grantID); g.Live() {
		s.endGrant(g, &assentv1.Ending{
			Reasons: because(CodeRequirementsChanged, "%s may no longer approve such calls", strings.Join(lost, ", ")),
		})
	}
}
