package approval

import (
	"slices"
	"strings"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
)

// Reviewer is a person who votes, as their own credential or a relay shows them.
type Reviewer struct {
	ID     string
	Groups []string
	Issuer string
	// AsRequester says that they have no reviewer role, and may answer only what is put to them as the requester.
	AsRequester bool
	// Relay is the principal that speaks for them, if one does. They then answer only the entries that name it.
	Relay string
}

// VoterOf gives the person who cast a vote, as they were then.
func VoterOf(vote *assentv1.Vote) Reviewer {
	return Reviewer{
		ID: vote.GetReviewer(), Groups: vote.GetGroups(), Issuer: vote.GetIssuer(),
		AsRequester: vote.GetAsRequester(), Relay: vote.GetRelay(),
	}
}

// The ways that an entry names its approvers. One that names none is open to anyReviewer.
const (
	userPrefix  = "user:"
	groupPrefix = "group:"
	requester   = "requester"
	anyReviewer = "*"
)

// Names lists every way that a review can be addressed to this person.
func (who Reviewer) Names() []string {
	if who.AsRequester {
		return []string{userPrefix + who.ID}
	}
	names := []string{anyReviewer, userPrefix + who.ID}
	for _, group := range who.Groups {
		names = append(names, groupPrefix+group)
	}
	return names
}

// Addressees lists the names that a review is put to: "*" for any reviewer, "user:ID" and "group:NAME".
func Addressees(review *assentv1.Review) []string {
	var names []string
	for _, requirement := range review.GetRequirements() {
		names = append(names, addressees(requirement, review.GetCall().GetActor())...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Addressee gives the least that a reviewer needs to answer to one of those names. It has an id only if isPerson.
func Addressee(name string) (who Reviewer, isPerson bool) {
	if id, named := strings.CutPrefix(name, userPrefix); named {
		return Reviewer{ID: id}, true
	}
	if group, named := strings.CutPrefix(name, groupPrefix); named {
		who.Groups = []string{group}
	}
	return who, false
}

func addressees(requirement *assentv1.Requirement, actor *assentv1.Actor) []string {
	if len(requirement.GetApprovers()) == 0 {
		return []string{anyReviewer}
	}
	names := slices.Clone(requirement.GetApprovers())
	for i, name := range names {
		if name == requester {
			names[i] = userPrefix + actor.GetOnBehalfOf()
		}
	}
	return names
}

// MayAnswer reports whether this person's vote would count toward any of a review's entries.
func (who Reviewer) MayAnswer(review *assentv1.Review) bool {
	return slices.ContainsFunc(review.GetRequirements(), func(requirement *assentv1.Requirement) bool {
		return who.countsToward(requirement, review.GetCall().GetActor())
	})
}

// HasVoted reports whether a review has this person's vote.
func (who Reviewer) HasVoted(review *assentv1.Review) bool {
	return slices.ContainsFunc(review.GetVotes(), func(vote *assentv1.Vote) bool { return who.is(vote.GetReviewer()) })
}

// Authorize refuses a person who may not answer a review.
func (who Reviewer) Authorize(review *assentv1.Review) error {
	switch {
	case who.MayAnswer(review):
		return nil
	case who.Relay != "":
		return refuse(NotAnApprover, "review %s has no entry that %s may answer for %+q", review.GetId(), who.Relay,
			who.ID)
	case who.isActorOrRequester(review.GetCall().GetActor()):
		return refuse(NotAnApprover, "review %s is of a call made by or for you, so someone else must answer it",
			review.GetId())
	default:
		return refuse(NotAnApprover, "review %s is for other reviewers to answer", review.GetId())
	}
}

// KeepsVote reports whether this person, as they are now, may still answer every entry that their
// vote counted toward.
func (who Reviewer) KeepsVote(review *assentv1.Review) bool {
	return !slices.ContainsFunc(review.GetRequirements(), func(requirement *assentv1.Requirement) bool {
		return slices.Contains(requirement.GetApprovedBy(), who.ID) &&
			!who.countsToward(requirement, review.GetCall().GetActor())
	})
}

func (who Reviewer) countsToward(requirement *assentv1.Requirement, actor *assentv1.Actor) bool {
	if who.AsRequester {
		return who.ID == actor.GetOnBehalfOf() && slices.Contains(requirement.GetApprovers(), requester) &&
			(who.Relay == "" || slices.Contains(requirement.GetVia(), who.Relay))
	}
	if len(requirement.GetApprovers()) == 0 {
		return !who.isActorOrRequester(actor)
	}
	names := addressees(requirement, actor)
	if slices.Contains(names, userPrefix+who.ID) {
		return true
	}
	return !who.isActorOrRequester(actor) &&
		slices.ContainsFunc(who.Names(), func(name string) bool { return slices.Contains(names, name) })
}

func (who Reviewer) isActorOrRequester(actor *assentv1.Actor) bool {
	return who.is(actor.GetId()) || who.is(actor.GetOnBehalfOf())
}

// is ignores case and outer spaces, because "Dana" must not approve what was asked for "dana".
func (who Reviewer) is(id string) bool {
	return strings.EqualFold(who.ID, strings.TrimSpace(id))
}
