package e2e

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/pdptest"
	"github.com/assent-pdp/assent/test/process"
)

var grpcurlPath = sync.OnceValues(func() (string, error) { return process.Tool("grpcurl") })

// grpcurl is given no .proto file: all that it knows of the API comes from reflection.
func grpcurl(t *testing.T, stdin string, args ...string) (string, error) {
	t.Helper()
	path, err := grpcurlPath()
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), path, append([]string{"-plaintext"}, args...)...)
	cmd.Stdin = strings.NewReader(stdin)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// reply has the fields that the tests read, which grpcurl prints in lowerCamelCase.
type reply struct {
	Decision      string
	PolicyVersion string
	Digest        string
	Reasons       []struct{ Code, Message, Field string }
	Review        struct {
		ID, Status, Digest, URL string
		ExpiresAt               string
	}
	Permit struct {
		ID            string
		StateVersion  string
		Preconditions map[string]any
	}
	Events []map[string]any
}

// reasons returns each reason as its code, and its field if it has one.
func (r reply) reasons() (list []string) {
	for _, reason := range r.Reasons {
		list = append(list, strings.TrimSpace(reason.Code+" "+reason.Field))
	}
	return list
}

type caller struct {
	addr, token string
}

func (c caller) try(t *testing.T, method, request string) (string, error) {
	t.Helper()
	return grpcurl(t, request, "-H", "authorization: Bearer "+c.token, "-d", "@", c.addr, "assent.v1."+method)
}

func (c caller) call(t *testing.T, method, format string, args ...any) (r reply) {
	t.Helper()
	out, err := c.try(t, method, fmt.Sprintf(format, args...))
	require.NoError(t, err, out)
	require.NoError(t, json.Unmarshal([]byte(out), &r), out)
	return r
}

// refund returns the call of the Refund story, with pairs of old and new text replaced.
func refund(oldAndNew ...string) string {
	return strings.NewReplacer(oldAndNew...).Replace(`{"request_id": "req-1",
		"actor": {"id": "agent-a", "on_behalf_of": "dana", "roles": ["support"], "attributes": {}},
		"tool": "create_refund", "resource": "invoice-42",
		"args": {"amount": 240},
		"state": {"status": "paid", "dispute_hold": false},
		"state_version": "etag-7",
		"note": "Charged twice."}`)
}

func TestGrpcurl_ByReflectionAlone_TellsTheRefundStory(t *testing.T) {
	s := process.Start(t, process.Config{})
	runner := caller{s.Addr, s.Token(t, "support-bot", pdptest.Runner)}
	lee := caller{s.Addr, s.Token(t, "lee", pdptest.Reviewer)}
	auditor := caller{s.Addr, s.Token(t, "ada", pdptest.Auditor)}
	const approval = `{"review_id": %q, "digest": %q, "rationale": "The statement shows both charges."}`

	t.Run("the approval covers no other call", func(t *testing.T) {
		for i, other := range []struct{ old, new, reason string }{
			{"240", "2400", "action_changed args.amount"},
			{"invoice-42", "invoice-43", "action_changed resource"},
			{"agent-a", "agent-b", "over_threshold args.amount"},
		} {
			id := fmt.Sprint("other-", i)
			review := runner.call(t, "PolicyService/Check", `{"call": %s}`, refund("req-1", id)).Review
			lee.call(t, "ReviewService/Approve", approval, review.ID, review.Digest)

			got := runner.call(t, "PolicyService/Verify", `{"call": %s}`, refund("req-1", id, other.old, other.new))
			assert.Equal(t, "DECISION_NEEDS_REVIEW", got.Decision, other.new)
			assert.Contains(t, got.reasons(), other.reason)
			assert.Empty(t, got.Permit.ID)
		}
	})

	t.Run("240 is reviewed and then allowed once", func(t *testing.T) {
		checked := runner.call(t, "PolicyService/Check", `{"call": %s, "dry_run": false}`, refund())
		require.Equal(t, "DECISION_NEEDS_REVIEW", checked.Decision)
		assert.Equal(t, []string{"over_threshold args.amount"}, checked.reasons())
		assert.Equal(t, "REVIEW_STATUS_PENDING", checked.Review.Status)
		assert.Equal(t, "http://"+s.HTTPAddr+"/reviews/"+checked.Review.ID, checked.Review.URL)
		assert.NotEmpty(t, checked.PolicyVersion)
		assert.NotEmpty(t, checked.Review.ExpiresAt)

		out, err := runner.try(t, "ReviewService/Approve",
			fmt.Sprintf(approval, checked.Review.ID, checked.Review.Digest))
		require.Error(t, err)
		assert.Contains(t, out, "PermissionDenied")
		lee.call(t, "ReviewService/Approve", approval, checked.Review.ID, checked.Review.Digest)
		waited := runner.call(t, "PolicyService/WaitReview", `{"review_id": %q}`, checked.Review.ID)
		assert.Equal(t, "REVIEW_STATUS_APPROVED", waited.Review.Status)

		verified := runner.call(t, "PolicyService/Verify", `{"call": %s, "attempt_id": "first"}`, refund())
		require.Equal(t, "DECISION_ALLOW", verified.Decision)
		assert.Equal(t, checked.Digest, verified.Digest)
		assert.Equal(t, "etag-7", verified.Permit.StateVersion)
		assert.Equal(t, map[string]any{"state.status": "paid", "state.dispute_hold": false},
			verified.Permit.Preconditions)
		runner.call(t, "PolicyService/Report",
			`{"permit_id": %q, "outcome": "OUTCOME_SUCCEEDED", "detail": "refund 1"}`, verified.Permit.ID)

		again := runner.call(t, "PolicyService/Verify", `{"call": %s, "attempt_id": "second"}`, refund())
		assert.Equal(t, "DECISION_DENY", again.Decision)
		assert.Equal(t, []string{"already_used"}, again.reasons())

		var kinds []string
		for _, event := range auditor.call(t, "AuditService/GetTrace", `{"request_id": "req-1"}`).Events {
			for _, kind := range []string{"decided", "reviewOpened", "voted", "reviewEnded", "reported"} {
				if event[kind] != nil {
					kinds = append(kinds, kind)
				}
			}
		}
		assert.ElementsMatch(t,
			[]string{"decided", "reviewOpened", "voted", "decided", "reviewEnded", "reported", "decided"}, kinds)
	})

	t.Run("a tool off the allowlist and a malformed amount are denied", func(t *testing.T) {
		for _, bad := range []struct{ old, new, reason string }{
			{"create_refund", "delete_customer", "not_allowed"},
			{`"amount": 240`, ``, "invalid_args args.amount"},
			{"240", "null", "invalid_args args.amount"},
			{"240", `"240"`, "invalid_args args.amount"},
			{"240", "-240", "invalid_args args.amount"},
			{"amount", "Amount", "invalid_args args.Amount"},
		} {
			got := runner.call(t, "PolicyService/Verify", `{"call": %s}`, refund("req-1", "bad", bad.old, bad.new))
			assert.Equal(t, "DECISION_DENY", got.Decision, bad.new)
			assert.Contains(t, strings.Join(got.reasons(), ", "), bad.reason)
		}
	})
}

func TestGrpcurl_NoCredential_GetsHealthAndReflectionOnly(t *testing.T) {
	s := process.Start(t, process.Config{})

	out, err := grpcurl(t, "", s.Addr, "grpc.health.v1.Health/Check")
	require.NoError(t, err, out)
	assert.JSONEq(t, `{"status": "SERVING"}`, out)

	out, err = grpcurl(t, "", s.Addr, "list")
	require.NoError(t, err, out)
	assert.Subset(t, strings.Fields(out), []string{
		"assent.v1.PolicyService",
		"assent.v1.ReviewService",
		"assent.v1.AuditService",
		"assent.v1.AdminService",
	})

	out, err = grpcurl(t, `{"call": `+refund()+`}`, "-d", "@", s.Addr, "assent.v1.PolicyService/Check")
	require.Error(t, err)
	assert.Contains(t, out, "Unauthenticated")
}
