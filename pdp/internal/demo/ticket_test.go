package demo

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/permit"
)

const allAudit = `SELECT * FROM audit`

// tables returns all that the ticket service holds.
func (r *rehearsal) tables() []string {
	return slices.Concat(r.rows(r.tickets, `SELECT * FROM tickets ORDER BY id`), r.rows(r.tickets, allAudit))
}

func (r *rehearsal) priority(ticketID string) string {
	return strings.Join(r.rows(r.tickets, `SELECT priority FROM tickets WHERE id = '`+ticketID+`'`), "")
}

func (r *rehearsal) permitFor(ticketID string) delivery {
	r.t.Helper()
	d, err := r.holdPermit(r.t.Context(), ticketID)
	require.NoError(r.t, err)
	return d
}

// changesNothing plays a scene and checks that no table changed. The scene checks why it was refused.
func (r *rehearsal) changesNothing(play func(*stage, context.Context) error) {
	r.t.Helper()
	before := r.tables()
	require.NoError(r.t, play(r.stage, r.t.Context()))
	assert.Equal(r.t, before, r.tables())
}

func (r *rehearsal) refuses(d delivery, cause error) {
	r.t.Helper()
	r.changesNothing(func(s *stage, ctx context.Context) error { return wantRefused(s.deliver(ctx, d), cause) })
}

func TestTicket_OfferedChoicePicked_ChangesTheTicketWithItsAuditRow(t *testing.T) {
	r := rehearse(t)
	require.NoError(t, r.raiseToUrgent(t.Context()))

	assert.Contains(t, r.script.String(), `choose args.priority: "high" or "urgent"`)
	assert.Equal(t, "urgent", r.priority("ticket-1"))
	version := r.trace("raise-ticket-1")[0].GetReviewOpened().GetPolicyVersion()
	assert.Equal(t,
		[]string{
			r.usedPermit("raise-ticket-1") + " ticket-1 medium urgent dana raise-ticket-1 " +
				blocksPayroll + " " + version,
		},
		r.rows(r.tickets, allAudit),
	)
}

func TestTicket_ApprovedAsProposed_BecomesHigh(t *testing.T) {
	r := rehearse(t)
	require.NoError(t, r.propose(t.Context(), raise("ticket-1"), r.approves("dana", blocksPayroll)))
	assert.Equal(t, "high", r.priority("ticket-1"))
}

func TestTicket_KeptAsItIs_ChangesNothing(t *testing.T) {
	rehearse(t).changesNothing((*stage).keepAsItIs)
}

func TestTicket_ForgedPermit_ChangesNothing(t *testing.T) {
	rehearse(t).changesNothing((*stage).forgedPermit)
}

func TestTicket_AlteredPermit_ChangesNothing(t *testing.T) {
	rehearse(t).changesNothing((*stage).alteredPermit)
}

func TestTicket_ExpiredPermit_ChangesNothing(t *testing.T) {
	rehearse(t).changesNothing((*stage).expiredPermit)
}

func TestTicket_ReplayedPermit_ChangesNothing(t *testing.T) {
	r := rehearse(t)
	d := r.permitFor("ticket-1")
	require.NoError(t, r.deliver(t.Context(), d))
	r.refuses(d, errPermitUsed)

	require.NoError(t, r.moveTicket(t.Context(), "ticket-1", "medium"))
	r.refuses(d, errPermitUsed)
}

func TestTicket_PermitForAnotherTicket_ChangesNothing(t *testing.T) {
	rehearse(t).changesNothing((*stage).permitForAnotherTicket)
}

func TestTicket_PermitForAnotherRequest_ChangesNothing(t *testing.T) {
	rehearse(t).changesNothing((*stage).permitForAnotherRequest)
}

func TestTicket_PermitForAnotherPriority_ChangesNothing(t *testing.T) {
	r := rehearse(t)
	d := r.permitFor("ticket-1")
	d.args = `{"priority": "urgent"}`
	r.refuses(d, permit.ErrArgs)
}

func TestTicket_MovedAfterVerify_ChangesNothing(t *testing.T) {
	r := rehearse(t)
	d := r.permitFor("ticket-1")
	require.NoError(t, r.moveTicket(t.Context(), "ticket-1", "low"))
	r.refuses(d, permit.ErrState)
}

func TestTicket_MovedAfterApproval_ChangesNothing(t *testing.T) {
	r := rehearse(t)
	review, err := r.openReview(t.Context(), raise("ticket-1"))
	require.NoError(t, err)
	require.NoError(t, r.approves("dana", blocksPayroll)(t.Context(), review))
	require.NoError(t, r.moveTicket(t.Context(), "ticket-1", "low"))

	r.changesNothing(func(s *stage, ctx context.Context) error {
		_, err := s.openReview(ctx, raise("ticket-1"))
		return err
	})
	assert.Equal(t, []string{"state.priority", `"medium"`, `"low"`}, r.changedFacts("raise-ticket-1"))
}

func TestTicket_AnotherPersonsAnswer_ChangesNothing(t *testing.T) {
	rehearse(t).changesNothing((*stage).anotherPersonsAnswer)
}

func TestTicket_ChoiceNeverOffered_ChangesNothing(t *testing.T) {
	rehearse(t).changesNothing((*stage).choiceNeverOffered)
}

func TestTicket_TextThatClaimsApproval_ChangesNothing(t *testing.T) {
	rehearse(t).changesNothing((*stage).textClaimsApproval)
}

func TestTicket_OnePermitSentByManyAtOnce_LandsOnce(t *testing.T) {
	r := rehearse(t)
	d := r.permitFor("ticket-1")
	statuses := make([]int, 10)
	var senders sync.WaitGroup
	for i := range statuses {
		senders.Go(func() {
			got, err := r.tickets.send(t.Context(), "PUT", "/tickets/ticket-1/priority",
				map[string][]string{"Assent-Permit": {d.token}, "Request-Id": {d.requestID}}, []byte(d.args))
			assert.NoError(t, err)
			statuses[i] = got.status
		})
	}
	senders.Wait()

	assert.ElementsMatch(t, append(slices.Repeat([]int{409}, 9), 200), statuses)
	assert.Len(t, r.rows(r.tickets, allAudit), 1)
}

func TestTicket_AuditRowCannotBeWritten_ChangesNothing(t *testing.T) {
	r := rehearse(t)
	d, before := r.permitFor("ticket-1"), r.tables()
	_, err := r.tickets.db.Exec(
		`CREATE TRIGGER no_room BEFORE INSERT ON audit BEGIN SELECT RAISE(ABORT, 'no room'); END`,
	)
	require.NoError(t, err)

	assert.ErrorContains(t, r.deliver(t.Context(), d), "no room")
	assert.Equal(t, before, r.tables())
}

func TestTicket_AuditTable_IsAppendOnly(t *testing.T) {
	r := rehearse(t)
	require.NoError(t, r.deliver(t.Context(), r.permitFor("ticket-1")))
	for _, statement := range []string{`UPDATE audit SET person = 'lee'`, `DELETE FROM audit`} {
		_, err := r.tickets.db.Exec(statement)
		assert.ErrorContains(t, err, "append-only")
	}
}
