package present

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
)

func checked(age time.Duration, digest string) *assentv1.Event {
	decided := &assentv1.Decided{
		Call: &assentv1.Call{}, Digest: digest, Decision: assentv1.Decision_DECISION_NEEDS_REVIEW,
	}
	return &assentv1.Event{Time: ago(age), Actor: "bot", What: &assentv1.Event_Decided{Decided: decided}}
}

func opened(age time.Duration, id string) *assentv1.Event {
	review := &assentv1.Review{Id: id, Call: &assentv1.Call{}, CreatedAt: ago(age)}
	return &assentv1.Event{Time: ago(age), ReviewId: id, What: &assentv1.Event_ReviewOpened{ReviewOpened: review}}
}

func TestTimeline_PutsADecisionBeforeItsEffects_AndJoinsPolls(t *testing.T) {
	superseded := &assentv1.Event{Time: ago(time.Minute), ReviewId: "first", What: &assentv1.Event_ReviewEnded{
		ReviewEnded: &assentv1.ReviewEnded{Status: assentv1.ReviewStatus_REVIEW_STATUS_SUPERSEDED},
	}}
	second := opened(time.Minute, "second")
	timeline := Timeline(second.GetReviewOpened(), []*assentv1.Event{
		opened(9*time.Minute, "first"), checked(9*time.Minute, "a"),
		checked(8*time.Minute, "a"), checked(7*time.Minute, "a"), checked(6*time.Minute, "a"),
		superseded, second, checked(time.Minute, "b"),
	})

	type line struct {
		sentence, link string
		repeats        int
	}
	var got []line
	for _, entry := range timeline {
		got = append(got, line{entry.Sentence, entry.OtherReviewID, entry.Repeats})
	}
	assert.Equal(t, []line{
		{"bot proposed the call: needs review", "", 0},
		{"An earlier review opened", "first", 0},
		{"bot proposed the call: needs review", "", 2},
		{"bot proposed the call: needs review", "", 0},
		{"Another review ended: superseded", "", 0},
		{"This review opened", "", 0},
	}, got)
}

func TestEntry_FromANewerServer_IsNotShownAsErased(t *testing.T) {
	event := &assentv1.Event{}
	assert.Equal(t, "erased", EntryOf(event).Label)
	event.ProtoReflect().SetUnknown([]byte{0xfa, 0x7f, 0})
	assert.Equal(t, "An entry that needs a newer assent to read", EntryOf(event).Sentence)
}
