package words_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/words"
)

func TestCount_OnlyOneIsSingular(t *testing.T) {
	assert.Equal(t, "0 pending reviews", words.Count(0, "pending review"))
	assert.Equal(t, "1 entry", words.Count(1, "entry"))
	assert.Equal(t, "2 entries", words.Count(2, "entry"))
	assert.Equal(t, "1200 days", words.Count(1200, "day"))
}

func TestEnum_EachFormDropsThePrefix(t *testing.T) {
	assert.Equal(t, "not_executed", words.Name(assentv1.Outcome_OUTCOME_NOT_EXECUTED))
	assert.Equal(t, "needs-review", words.Flag(assentv1.Decision_DECISION_NEEDS_REVIEW))
	assert.Equal(t, "needs review", words.Phrase(assentv1.Decision_DECISION_NEEDS_REVIEW))
	assert.Equal(t, "pending", words.Name(assentv1.ReviewStatus_REVIEW_STATUS_PENDING))
	assert.Equal(t, "99", words.Name(assentv1.Outcome(99)), "a value from a newer server")
}

func TestFromFlag_ReadsWhatFlagWrites(t *testing.T) {
	assert.Equal(t, assentv1.Outcome_OUTCOME_NOT_EXECUTED, words.FromFlag[assentv1.Outcome]("not-executed"))
	assert.Equal(t, assentv1.Decision_DECISION_UNSPECIFIED, words.FromFlag[assentv1.Decision](""))
}
