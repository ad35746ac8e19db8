package formattest

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/words"
)

// The answers here are those of release 0.1.0.
func TestStarter_AsStoredInFormat1_DecidesAsItDid(t *testing.T) {
	f := serve(t, unpack(t, format1Folder), began.Add(26*time.Hour))
	active, err := f.Admin().GetPolicy(t.Context(), &assentv1.GetPolicyRequest{})
	require.NoError(t, err)
	require.NotContains(t, active.GetSource().GetFiles(), "data_schema/data.yaml",
		"today's starter has taken its place")

	const (
		paid   = `{"status": "paid", "dispute_hold": false}`
		unpaid = `{"status": "unpaid", "dispute_hold": false}`
	)
	runner := f.Runner("runner")
	for i, c := range []struct{ role, tool, args, state, want string }{
		{"support", "get_invoice", `{}`, `{}`, "allow allowed"},
		{"sales", "get_invoice", `{}`, `{}`, "deny not_allowed"},
		{"support", "delete_invoice", `{}`, `{}`, "deny not_allowed"},
		{"support", "create_refund", `{"amount": 100}`, paid, "allow allowed"},
		{"support", "create_refund", `{"amount": 100.01, "currency": "EUR"}`, paid, "needs-review over_threshold"},
		{"support", "create_refund", `{"amount": 1990}`, paid, "needs-review over_threshold daily_refunds"},
		{"support", "create_refund", `{}`, paid, "deny invalid_args"},
		{"support", "create_refund", `{"amount": "240"}`, paid, "deny invalid_args"},
		{"support", "create_refund", `{"amount": 1, "Amount": 240}`, paid, "deny invalid_args"},
		{"support", "create_refund", `{"amount": 1}`, `{"status": "paid"}`, "deny state_missing"},
		{"support", "send_payment_reminder", `{}`, unpaid, "needs-review always_reviewed"},
		{"support", "send_payment_reminder", `{}`, paid, "deny wrong_state"},
		{"support", "send_payment_reminder", `{}`, `{"dispute_hold": false}`, "deny state_missing"},
		{"support", "update_ticket_priority", `{"priority": "high"}`, `{"priority": "low"}`,
			"needs-review always_reviewed"},
	} {
		reply, err := runner.Check(t.Context(), &assentv1.CheckRequest{Call: &assentv1.Call{
			RequestId: fmt.Sprint("call-", i),
			Actor:     &assentv1.Actor{Id: "agent-a", OnBehalfOf: "dana", Roles: []string{c.role}},
			Tool:      c.tool, ArgsJson: c.args, StateJson: c.state,
		}})
		require.NoError(t, err)
		got := []string{words.Flag(reply.GetDecision())}
		for _, reason := range reply.GetReasons() {
			got = append(got, reason.GetCode())
		}
		assert.Equal(t, c.want, strings.Join(got, " "), c)
	}
}
