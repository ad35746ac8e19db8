package demo

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/words"
)

// rehearsal is a stage that records its output, and whose clock moves only when told to.
type rehearsal struct {
	*stage
	t      *testing.T
	script strings.Builder
}

func rehearse(t *testing.T) *rehearsal {
	t.Helper()
	r, began := &rehearsal{t: t}, time.Now()
	var err error
	r.stage, err = setStage(t.Context(), t.TempDir(), &r.script, func() time.Time { return began })
	require.NoError(t, err)
	t.Cleanup(func() {
		require.NoError(t, r.close())
		t.Log("\n" + r.script.String())
	})
	return r
}

// rows returns a query's rows, each with spaces between its columns.
func (r *rehearsal) rows(s *service, query string) (all []string) {
	r.t.Helper()
	rows, err := s.db.Query(query)
	require.NoError(r.t, err)
	defer rows.Close()
	names, err := rows.Columns()
	require.NoError(r.t, err)
	for rows.Next() {
		values, into := make([]string, len(names)), make([]any, len(names))
		for i := range values {
			into[i] = &values[i]
		}
		require.NoError(r.t, rows.Scan(into...))
		all = append(all, strings.Join(values, " "))
	}
	require.NoError(r.t, rows.Err())
	return all
}

func (r *rehearsal) trace(requestID string) []*assentv1.Event {
	r.t.Helper()
	trace, err := r.auditor.Audit.GetTrace(r.t.Context(), &assentv1.GetTraceRequest{RequestId: requestID})
	require.NoError(r.t, err)
	return trace.GetEvents()
}

// plot returns a request's decisions, votes and reports, in order.
func (r *rehearsal) plot(requestID string) (steps []string) {
	for _, event := range r.trace(requestID) {
		switch {
		case event.GetDecided() != nil:
			steps = append(steps, words.Phrase(event.GetDecided().GetDecision()))
		case event.GetVoted() != nil:
			steps = append(steps, "vote")
		case event.GetReported() != nil:
			steps = append(steps, words.Phrase(event.GetReported().GetOutcome()))
		}
	}
	return steps
}

// usedPermit returns the permit that a request was reported to have succeeded with.
func (r *rehearsal) usedPermit(requestID string) string {
	r.t.Helper()
	for _, event := range r.trace(requestID) {
		if event.GetReported().GetOutcome() == assentv1.Outcome_OUTCOME_SUCCEEDED {
			return event.GetPermitId()
		}
	}
	require.FailNow(r.t, requestID+" did not succeed")
	return ""
}
