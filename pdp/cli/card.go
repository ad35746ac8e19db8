package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/call"
	"github.com/assent-pdp/assent/pdp/internal/visible"
	"github.com/assent-pdp/assent/pdp/internal/words"
)

// drawCard shows all that a vote would approve. Nothing is shortened.
func drawCard(p *page, review *assentv1.Review) {
	c := review.GetCall()
	drawHeading(p, review)
	p.line("")
	p.field("Tool", c.GetTool())
	if review.GetErased() {
		p.field("Erased", "the log has been pruned, and with it this call's resource, args, facts and note")
	}
	p.field("Resource", c.GetResource())
	p.field("Args", describeArgs(c.GetArgsJson())...)
	p.field("Only if", each(review.GetFacts(), describeFact)...)
	p.field("Actor", c.GetActor().GetId())
	p.field("For", c.GetActor().GetOnBehalfOf())
	p.field("Roles", strings.Join(c.GetActor().GetRoles(), ", "))
	if actor, err := call.ParseActor(c.GetActor(), call.Unlimited); err == nil && len(actor.Attributes) > 0 {
		p.field("Attributes", call.Canonical(actor.Attributes))
	}
	p.field("Runner", review.GetRunner())
	p.field("Note", prefixed("the model's words, unchecked: ", quoted(c.GetNote())))
	p.line("")
	p.field("Why", each(review.GetReasons(), describeReason)...)
	p.field("Changed", each(review.GetChanges(), describeChange)...)
	p.field("Edited by", review.GetEditedBy())
	p.field("Budgets", each(review.GetBudgets(), describeBudget)...)
	p.field("Needs", each(review.GetRequirements(), describeRequirement)...)
	p.field("Votes", each(review.GetVotes(), describeVote)...)
	p.field("Editable", each(review.GetEditable(), describeEditable)...)
	p.field("Ended", describeEnding(review.GetEnding())...)
	p.line("")
	p.field("Request", c.GetRequestId())
	p.field("Follows", review.GetPreviousReviewId())
	p.field("Next", review.GetNextReviewId())
	p.field("Digest", review.GetDigest())
	p.field("Policy", review.GetPolicyVersion())
	p.field("Page", review.GetUrl())
}

func drawHeading(p *page, review *assentv1.Review) {
	p.write(bold, "Review %s: ", review.GetId())
	p.write(statusStyle(review.GetStatus()), "%s", describeStanding(review))
	p.line("")
}

func statusStyle(status assentv1.ReviewStatus) style {
	switch status {
	case assentv1.ReviewStatus_REVIEW_STATUS_PENDING:
		return yellow
	case assentv1.ReviewStatus_REVIEW_STATUS_APPROVED, assentv1.ReviewStatus_REVIEW_STATUS_USED:
		return green
	default:
		return red
	}
}

func describeStanding(review *assentv1.Review) string {
	switch review.GetStatus() {
	case assentv1.ReviewStatus_REVIEW_STATUS_PENDING:
		return fmt.Sprintf("pending, %s, expires %s", votesNeeded(review.GetVotesNeeded()), fromNow(review.GetExpiresAt()))
	case assentv1.ReviewStatus_REVIEW_STATUS_APPROVED:
		return "approved for one use, expires " + fromNow(review.GetExpiresAt())
	default:
		return words.Flag(review.GetStatus())
	}
}

func votesNeeded(n int32) string {
	return "needs " + words.Count(n, "more vote")
}

// describeArgs gives an argument a line, with its value as JSON so that 240 and "240" differ.
func describeArgs(argsJSON string) []string {
	args, err := call.ParseObject("args", argsJSON, call.Unlimited)
	if err != nil || len(args) == 0 {
		return []string{argsJSON}
	}
	return each(slices.Sorted(maps.Keys(args)), func(key string) string {
		return call.Path{key}.String() + " = " + visible.WithoutSecrets(call.Canonical(args[key]))
	})
}

func orAbsent(valueJSON string) string { return cmp.Or(visible.WithoutSecrets(valueJSON), "(absent)") }

func describeFact(fact *assentv1.Fact) string {
	return fact.GetPath() + " = " + orAbsent(fact.GetValueJson())
}

func describeChange(change *assentv1.Change) string {
	return change.GetField() + ": " + orAbsent(change.GetOldJson()) + " → " + orAbsent(change.GetNewJson())
}

func describeRequirement(r *assentv1.Requirement) string {
	return fmt.Sprintf("%s: %d of %d from %s", r.GetReason().GetCode(), len(r.GetApprovedBy()), r.GetQuorum(),
		cmp.Or(strings.Join(r.GetApprovers(), " or "), "any reviewer"))
}

func describeVote(vote *assentv1.Vote) string {
	return vote.GetReviewer() + prefixed(": ", quoted(vote.GetRationale()))
}

func describeEditable(editable *assentv1.Editable) string {
	return editable.GetField() + ": " + cmp.Or(strings.Join(editable.GetOptionsJson(), " or "), "any value")
}

func describeEnding(ending *assentv1.Ending) []string {
	return slices.Concat(
		each(ending.GetReasons(), describeReason),
		each(ending.GetChanges(), describeChange),
		[]string{prefixed("by ", ending.GetBy()+prefixed(": ", quoted(ending.GetRationale()))), prefixed("permit ", ending.GetPermitId())},
	)
}
