package approval

import (
	"slices"
	"strings"

	ledgerv2 "github.com/assent-pdp/assent/gen/assent/ledger/v2"
	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
)

// GrantCheck says whether a grant's voters could approve a call now.
type GrantCheck struct {
	// Lost are those who may no longer answer the grant's entry at all, which ends the grant.
	Lost []string
	// Ineligible says that the policy bars one of them from this call alone.
	Ineligible bool
}

// GrantUnchecked says that the answer depends on a grant whose voters the proposal's CheckGrant could not check.
// The grant is as CheckGrant was given it.
type GrantUnchecked struct{ Grant *assentv1.Grant }

func (*GrantUnchecked) Error() string { return "the grant's voters have not been checked" }

// cover is a grant that satisfies one of a call's entries.
type cover struct {
	entry *assentv1.Requirement
	grant *Grant
}

// grantFor gives, in brief, the grant that was made for an entry like this one, as it stands now, or nil.
func (s *State) grantFor(entry *assentv1.Requirement, runner string, c *assentv1.Call) *Grant {
	if entry.GetGrant() == nil {
		return nil
	}
	id := s.GrantPointers.Get(grantPointer(entry, runner, c, c.GetTool())).GetId()
	if id == "" {
		return nil
	}
	g := s.grantOf(s.Grants.InBrief(id))
	if g.Live() && g.Shown.Requirement == nil {
		// The pointer's key shows that these are the grant's own, but for the entry's message.
		g.Shown.Requirement = entry
		g.Shown.Actor, g.Shown.Requester = c.GetActor().GetId(), c.GetActor().GetOnBehalfOf()
	}
	return g
}

// findGrants sorts a call's entries into those that grants satisfy and the rest.
func (d *decision) findGrants(entries []*assentv1.Requirement) (rest []*assentv1.Requirement, _ error) {
	for _, entry := range entries {
		g := d.grantFor(entry, d.call.Runner.ID, d.recorded)
		if !g.Live() {
			rest = append(rest, entry)
			continue
		}
		check, known := d.CheckGrant(g.Shown)
		if !known {
			return nil, &GrantUnchecked{Grant: shallow(g.Shown)}
		}
		if len(check.Lost) > 0 {
			d.EndForLostVoters(g.Shown.GetId(), check.Lost)
		}
		if g.Live() && !check.Ineligible && !d.countsVoterTwice(entry, g) {
			d.covers = append(d.covers, cover{entry, g})
		} else {
			rest = append(rest, entry)
		}
	}
	return rest, nil
}

// countsVoterTwice reports whether one of a grant's voters already answers another of the call's entries, by a grant or
// in its review, though one of the two entries is separate.
func (d *decision) countsVoterTwice(entry *assentv1.Requirement, g *Grant) bool {
	overlaps := func(other *assentv1.Requirement, voters []string) bool {
		return (entry.GetSeparate() || other.GetSeparate()) && slices.ContainsFunc(g.Shown.GetVotes(),
			func(vote *assentv1.Vote) bool { return slices.ContainsFunc(voters, VoterOf(vote).is) })
	}
	for _, c := range d.covers {
		if overlaps(c.entry, votersOf(c.grant.Shown.GetVotes())) {
			return true
		}
	}
	if !d.latest.Live() || d.latest.requires(entry, d.memory) { // then the review shares out the votes itself
		return false
	}
	return slices.ContainsFunc(d.latest.Shown.GetRequirements(),
		func(other *assentv1.Requirement) bool { return overlaps(other, other.GetApprovedBy()) })
}

// grantsNeeded gives each grant that the call relies on, once. An approval answers the entries that it has.
func (d *decision) grantsNeeded(approval *Review) (grants []*Grant) {
	for _, c := range d.covers {
		isSame := func(g *Grant) bool { return g.Grant == c.grant.Grant }
		if (approval == nil || !approval.requires(c.entry, d.memory)) && !slices.ContainsFunc(grants, isSame) {
			grants = append(grants, c.grant)
		}
	}
	return grants
}

func grantedReasons(grants []*Grant) (reasons []*assentv1.Reason) {
	for _, g := range grants {
		reasons = append(reasons, &assentv1.Reason{
			Code:    CodeGranted,
			Message: "granted by " + strings.Join(votersOf(g.Shown.GetVotes()), ", ") + " (" + g.Shown.GetId() + ")",
		})
	}
	return reasons
}

// countUses counts a use of each grant, and gives their ids.
func (s *State) countUses(grants []*Grant) (ids []string) {
	for _, g := range grants {
		id := g.Shown.GetId()
		s.GrantUses.Put(id, &ledgerv2.Count{Uses: s.GrantUses.Get(id).GetUses() + 1})
		ids = append(ids, id)
	}
	return ids
}

// hasUsesLeft reports whether a grant can yield a permit after so many more.
func (s *State) hasUsesLeft(g *Grant, planned int64) bool {
	limit := int64(g.Shown.GetMaxUses())
	return limit == 0 || s.GrantUses.Get(g.Shown.GetId()).GetUses()+planned < limit
}

func (s *State) endIfUsedUp(grants []*Grant) {
	for _, g := range grants {
		if g.Live() && !s.hasUsesLeft(g, 0) {
			s.endGrant(g, &assentv1.Ending{Reasons: because(CodeGrantUsedUp, "the grant has had all its uses")})
		}
	}
}

// EndGranted ends those of some pending reviews whose entries grants now satisfy, so that their runners verify again.
// It ends no more than the grants have uses for, since the others would only be opened again.
func (s *State) EndGranted(reviewIDs []string) {
	planned := map[*ledgerv2.Grant]int64{}
	for _, id := range reviewIDs {
		r := s.review(id)
		if r.status() != Pending {
			continue
		}
		var grants []*Grant
		for _, entry := range r.Shown.GetRequirements() {
			if g := s.grantFor(entry, r.Shown.GetRunner(), r.Shown.GetCall()); g.Live() &&
				s.hasUsesLeft(g, planned[g.Grant]) {
				grants = append(grants, g)
			}
		}
		if len(grants) < len(r.Shown.GetRequirements()) {
			continue
		}
		for _, g := range grants {
			planned[g.Grant]++
		}
		s.end(r, Superseded, &assentv1.Ending{Reasons: grantedReasons(grants)}, nil)
	}
}
