package demo

import (
	"context"
	"fmt"
	"strings"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/words"
)

// showTrace prints what the log holds about one request, as an auditor gets it.
func (s *stage) showTrace(ctx context.Context, requestID string) error {
	trace, err := s.auditor.Audit.GetTrace(ctx, &assentv1.GetTraceRequest{RequestId: requestID})
	if err != nil {
		return err
	}
	fmt.Fprintf(s.out, "\n   %s\n", s.paint(faint, "┌ the trace of "+requestID))
	for _, event := range trace.GetEvents() {
		what, look, details := describe(event)
		fmt.Fprintf(s.out, "   %s %s %s\n", s.paint(faint, fmt.Sprintf("│ #%-3d", event.GetIndex())),
			s.paint(look, fmt.Sprintf("%-18s", what)), s.paint(plain, strings.Join(details, "; ")))
	}
	fmt.Fprintf(s.out, "   %s\n", s.paint(faint, "└"))
	return nil
}

func describe(event *assentv1.Event) (what string, look style, details []string) {
	switch happened := event.GetWhat().(type) {
	case *assentv1.Event_Decided:
		details = reasonCodes(happened.Decided.GetReasons())
		if event.GetPermitId() != "" && happened.Decided.GetDecision() == assentv1.Decision_DECISION_ALLOW {
			details = append(details, "permit "+event.GetPermitId())
		}
		return words.Phrase(happened.Decided.GetDecision()), decisionStyles[happened.Decided.GetDecision()], details
	case *assentv1.Event_ReviewOpened:
		details = []string{happened.ReviewOpened.GetCall().GetArgsJson()}
		for _, fact := range happened.ReviewOpened.GetFacts() {
			details = append(details, "while "+fact.GetPath()+" is "+fact.GetValueJson())
		}
		return "review opened", plain, details
	case *assentv1.Event_Voted:
		vote := happened.Voted.GetVote()
		return "vote", plain, []string{fmt.Sprintf("%s: %q", vote.GetReviewer(), vote.GetRationale())}
	case *assentv1.Event_VoteRefused:
		return "vote refused", plain, []string{happened.VoteRefused.GetReviewer()}
	case *assentv1.Event_ReviewEnded:
		for _, change := range happened.ReviewEnded.GetEnding().GetChanges() {
			details = append(details, change.GetField()+": "+change.GetOldJson()+" → "+change.GetNewJson())
		}
		if details == nil {
			details = reasonCodes(happened.ReviewEnded.GetEnding().GetReasons())
		}
		return "review " + words.Phrase(happened.ReviewEnded.GetStatus()), plain, details
	case *assentv1.Event_Reported:
		details = []string{words.Phrase(happened.Reported.GetOutcome())}
		if detail := happened.Reported.GetDetail(); detail != "" {
			details = append(details, detail)
		}
		return "report", plain, details
	default:
		return "entry", faint, nil
	}
}

func reasonCodes(reasons []*assentv1.Reason) (codes []string) {
	for _, reason := range reasons {
		codes = append(codes, strings.TrimSuffix(reason.GetCode()+" on "+reason.GetField(), " on "))
	}
	return codes
}
