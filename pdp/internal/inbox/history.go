package inbox

import (
	"slices"
	"time"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/approval"
	"github.com/assent-pdp/assent/pdp/internal/words"
)

// moment is one entry of a request's timeline.
type moment struct {
	at      time.Time
	tone    string
	title   string
	details []string
	quote   string // a person's or a runner's own words
	changes []*assentv1.Change
	review  string // the review that it opened
	times   int    // how often it happened in a row

	// byDecision marks what a decision may have done. The log has that first; a reader expects it second.
	byDecision bool
}

func historyOf(reviewID string, trace []*assentv1.Event) []moment {
	var history []moment
	var before *assentv1.Decided
	for _, event := range trace {
		m, decided := momentOf(reviewID, event), event.GetDecided()
		m.at, m.times = event.GetTime().AsTime(), 1
		// Neither a runner that polls nor a run of erased entries may bury what people did.
		polled := before != nil && decided.GetDigest() == before.GetDigest() && decided.GetDecision() == assentv1.Decision_DECISION_NEEDS_REVIEW
		if last := len(history) - 1; last >= 0 && (polled || event.GetWhat() == nil) && m.title == history[last].title {
			history[last].times++
			continue
		}
		place := len(history)
		for decided != nil && place > 0 && history[place-1].byDecision && history[place-1].at.Equal(m.at) {
			place--
			history[place].byDecision = false // placed
		}
		history, before = slices.Insert(history, place, m), decided
	}
	return history
}

// momentOf tells an entry to the reader of one review, who must not take another's vote or end for its own.
func momentOf(reviewID string, event *assentv1.Event) moment {
	review := "this review"
	if event.GetReviewId() != reviewID {
		review = "another review"
	}
	switch what := event.GetWhat().(type) {
	case *assentv1.Event_Decided:
		return decisionMoment(event.GetActor(), what.Decided)
	case *assentv1.Event_ReviewOpened:
		if what.ReviewOpened.GetCall() == nil { // withheld
			return moment{title: "A review opened for other people", byDecision: true}
		}
		return moment{title: "This review opened", review: what.ReviewOpened.GetId(), byDecision: what.ReviewOpened.GetEditedBy() == ""}
	case *assentv1.Event_Voted:
		vote := what.Voted.GetVote()
		return moment{tone: "good", title: vote.GetReviewer() + " approved " + review, quote: vote.GetRationale()}
	case *assentv1.Event_ReviewDue:
		return moment{tone: "wait", title: "The deadline drew near"}
	case *assentv1.Event_ReviewEnded:
		status, ending := what.ReviewEnded.GetStatus(), what.ReviewEnded.GetEnding()
		m := moment{tone: tone(status), title: capital(review) + " ended: " + words.Phrase(status), quote: ending.GetRationale(), changes: ending.GetChanges()}
		switch {
		case ending.GetBy() == "":
			m.details, m.byDecision = messages(ending.GetReasons()), true
		case status == approval.Superseded:
			m.title = ending.GetBy() + " edited the call"
		default:
			m.title = ending.GetBy() + " " + words.Phrase(status) + " " + review
		}
		return m
	case *assentv1.Event_Reported:
		return moment{title: "The runner reported: " + words.Phrase(what.Reported.GetOutcome()), quote: what.Reported.GetDetail()}
	case nil:
		return moment{title: "An entry that has been erased"}
	default:
		return moment{title: "Another entry was logged"}
	}
}

func decisionMoment(actor string, decided *assentv1.Decided) moment {
	var asked string
	switch {
	case decided.GetCall() == nil: // withheld
		asked = actor + " sent a call that was not put to you: "
	case decided.GetVerify():
		asked = actor + " asked to run it: "
	default:
		asked = actor + " proposed the call: "
	}
	switch decided.GetDecision() {
	case assentv1.Decision_DECISION_ALLOW:
		return moment{tone: "good", title: asked + "allowed"}
	case assentv1.Decision_DECISION_NEEDS_REVIEW:
		return moment{tone: "wait", title: asked + "needs review"}
	default:
		return moment{tone: "bad", title: asked + "denied", details: messages(decided.GetReasons())}
	}
}

func messages(reasons []*assentv1.Reason) []string {
	texts := make([]string, len(reasons))
	for i, reason := range reasons {
		texts[i] = reason.GetMessage()
	}
	return texts
}
