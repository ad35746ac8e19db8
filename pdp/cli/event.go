package cli

import (
	"fmt"
	"slices"
	"strings"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/visible"
	"github.com/assent-pdp/assent/pdp/internal/words"
)

// drawEvent shows one entry of the log: a line for what happened, and its details beneath.
func drawEvent(p *page, event *assentv1.Event) {
	title, s, subject, details := describeEvent(event)
	p.write(faint, "%s #%-4d ", timestamp(event.GetTime()), event.GetIndex())
	p.write(s, "%s", title)
	p.line("%s", prefixed("  ", unpadded(subject)))
	for _, detail := range details {
		if detail != "" {
			p.line("    %s", unpadded(detail))
		}
	}
}

func describeEvent(event *assentv1.Event) (title string, s style, subject string, details []string) {
	switch what := event.GetWhat().(type) {
	case *assentv1.Event_Decided:
		return describeDecided(event, what.Decided)
	case *assentv1.Event_ReviewOpened:
		review := what.ReviewOpened
		if review.GetCall() == nil {
			return "review opened", bold, review.GetId() + ", for other reviewers", nil
		}
		return "review opened", bold, review.GetId(), slices.Concat(
			[]string{prefixed("edited by ", review.GetEditedBy())},
			each(review.GetChanges(), describeChange),
			each(review.GetFacts(), func(fact *assentv1.Fact) string { return "only if " + describeFact(fact) }))
	case *assentv1.Event_Voted:
		standing := "approved"
		if needed := what.Voted.GetVotesNeeded(); needed > 0 {
			standing = votesNeeded(needed)
		}
		return "vote: " + standing, green, event.GetReviewId(), []string{describeVote(what.Voted.GetVote())}
	case *assentv1.Event_ReviewDue:
		return "review due", yellow, event.GetReviewId(), []string{"expires at " + timestamp(what.ReviewDue.GetExpiresAt())}
	case *assentv1.Event_ReviewEnded:
		status := what.ReviewEnded.GetStatus()
		return "review " + words.Flag(status), statusStyle(status), event.GetReviewId(), describeEnding(what.ReviewEnded.GetEnding())
	case *assentv1.Event_Reported:
		return "report: " + words.Flag(what.Reported.GetOutcome()), bold, "permit " + event.GetPermitId(), []string{quoted(what.Reported.GetDetail())}
	case *assentv1.Event_PolicyActivated:
		policy := what.PolicyActivated
		return "policy activated", bold, policy.GetVersion(), []string{
			"origin: " + words.Flag(policy.GetOrigin()) + prefixed(", by ", policy.GetBy()), prefixed("replaces ", policy.GetPreviousVersion())}
	case *assentv1.Event_PrincipalsChanged:
		return "principals changed", bold, "", each(what.PrincipalsChanged.GetPrincipals(), func(p *assentv1.Principal) string {
			return p.GetId() + ": " + strings.Join(p.GetRoles(), ", ") + prefixed("; in ", strings.Join(p.GetGroups(), ", "))
		})
	case *assentv1.Event_Pruned:
		return "log pruned", yellow, "by " + what.Pruned.GetBy(), []string{fmt.Sprintf("entries before #%d are erased", what.Pruned.GetBeforeIndex())}
	case *assentv1.Event_Restored:
		restored := what.Restored
		return "ledger restored", red, "from a backup of " + timestamp(restored.GetBackupTime()), []string{
			"all that came after the backup is forgotten, and its live reviews are void",
			"origin: " + restored.GetOrigin(), "replaces " + restored.GetPreviousOrigin()}
	default:
		if len(event.ProtoReflect().GetUnknown()) == 0 {
			return "erased", faint, "", nil
		}
		return "an entry that needs a newer assent to read", bold, "", nil
	}
}

func describeDecided(event *assentv1.Event, decided *assentv1.Decided) (title string, s style, subject string, details []string) {
	c := decided.GetCall()
	title = "check: "
	if decided.GetVerify() {
		title = "verify: "
	}
	title, s = title+words.Flag(decided.GetDecision()), decisionStyle(decided.GetDecision())
	if c == nil {
		return title, s, "a call that was not put to you", each(decided.GetReasons(), (*assentv1.Reason).GetCode)
	}
	permit := prefixed("permit ", event.GetPermitId())
	if decided.GetReplayed() {
		permit += ", replayed"
	}
	who := "by " + event.GetActor() + prefixed(" for ", c.GetActor().GetOnBehalfOf()) + " through " + event.GetRunner() + prefixed(", request ", event.GetRequestId())
	return title, s, c.GetTool() + prefixed(" on ", c.GetResource()) + " " + visible.WithoutSecrets(c.GetArgsJson()),
		slices.Concat([]string{who}, each(decided.GetReasons(), describeReason), []string{permit})
}
