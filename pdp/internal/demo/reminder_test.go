package demo

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const allReminders = `SELECT * FROM reminders`

// changedFacts returns what a request's trace says ended its reviews.
func (r *rehearsal) changedFacts(requestID string) (changes []string) {
	for _, event := range r.trace(requestID) {
		for _, change := range event.GetReviewEnded().GetEnding().GetChanges() {
			changes = append(changes, change.GetField(), change.GetOldJson(), change.GetNewJson())
		}
	}
	return changes
}

func TestReminder_MemoChangedAfterApproval_IsSent(t *testing.T) {
	r := rehearse(t)
	require.NoError(t, r.remindAfterMemo(t.Context()))

	assert.Equal(t, []string{"Prefers email."}, r.rows(r.billing, `SELECT memo FROM invoices WHERE id = 'invoice-51'`))
	assert.Equal(t, []string{r.usedPermit("remind-invoice-51") + " invoice-51 ap@example.com"},
		r.rows(r.billing, allReminders))
}

func TestReminder_PaidAfterApproval_SendsNothingAndTheTraceNamesTheFact(t *testing.T) {
	r := rehearse(t)
	require.NoError(t, r.remindAfterPayment(t.Context()))

	assert.Empty(t, r.rows(r.billing, allReminders))
	assert.Equal(t, []string{"state.status", `"unpaid"`, `"paid"`}, r.changedFacts("remind-invoice-52"))
}

func TestReminder_HoldAfterApproval_SendsNothingAndTheTraceNamesTheFact(t *testing.T) {
	r := rehearse(t)
	require.NoError(t, r.remindAfterHold(t.Context()))

	assert.Empty(t, r.rows(r.billing, allReminders))
	assert.Equal(t, []string{"state.dispute_hold", "false", "true"}, r.changedFacts("remind-invoice-53"))
}

func TestReminder_MemoBetweenVerifyAndWrite_IsApprovedAgainAndSentOnce(t *testing.T) {
	r := rehearse(t)
	require.NoError(t, r.remindDuringMemo(t.Context()))

	assert.Equal(t, []string{r.usedPermit("remind-invoice-54") + " invoice-54 ap@example.com"},
		r.rows(r.billing, allReminders))
	assert.Equal(t, []string{"needs review", "vote", "allow", "conflict", "needs review", "vote", "allow", "succeeded"},
		r.plot("remind-invoice-54"))
}

func TestReminder_HoldBetweenVerifyAndWrite_SendsNothingAndOneTraceHasItAll(t *testing.T) {
	r := rehearse(t)
	require.NoError(t, r.remindDuringHold(t.Context()))

	assert.Empty(t, r.rows(r.billing, allReminders))
	assert.Equal(t, []string{"needs review", "vote", "allow", "conflict", "deny"}, r.plot("remind-invoice-55"))
}
