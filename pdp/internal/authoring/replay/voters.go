package replay

import (
	"slices"
	"strings"
	"time"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/approval"
	"github.com/assent-pdp/assent/pdp/internal/call"
	"github.com/assent-pdp/assent/pdp/internal/policy"
)

// The log has no vote that was refused, so the `ineligible` rules are compared on stand-ins.

// stranger is the id of a reviewer whom the call does not name.
const stranger = "someone"

// standIns gives the people whom the entries name, and as a member of each group that they name, a
// stranger and the person who may be the call's resource.
func standIns(c call.Masked, entries []*assentv1.Requirement) (people []approval.Reviewer) {
	review := &assentv1.Review{
		Requirements: entries,
		Call:         &assentv1.Call{Actor: &assentv1.Actor{Id: c.Actor.ID, OnBehalfOf: c.Actor.OnBehalfOf}},
	}
	for _, name := range approval.Addressees(review) {
		if id, named := strings.CutPrefix(name, "user:"); named {
			people = append(people, approval.Reviewer{ID: id})
			continue
		}
		var groups []string
		if group, named := strings.CutPrefix(name, "group:"); named {
			groups = []string{group}
		}
		for _, id := range []string{stranger, c.Resource} {
			if who := (approval.Reviewer{ID: id, Groups: groups}); id != "" && who.MayAnswer(review) {
				people = append(people, who)
			}
		}
	}
	return people
}

// compareVoters finds who may answer a call's review under one policy, and is refused by the other.
func compareVoters(
	c call.Masked, at time.Time, before, after *policy.Policy, entries []*assentv1.Requirement,
) (found []difference) {
	for _, who := range standIns(c, entries) {
		was, is := before.Ineligible(c, who.ID, who.Groups, at), after.Ineligible(c, who.ID, who.Groups, at)
		detail := strings.Join(slices.Concat([]string{who.ID}, who.Groups), " in ")
		switch {
		case len(was) > 0 && len(is) == 0:
			found = append(found, difference{true, "reviewer no longer refused", codesOf(was), detail})
		case len(was) == 0 && len(is) > 0:
			found = append(found, difference{false, "reviewer newly refused", codesOf(is), detail})
		}
	}
	return found
}
