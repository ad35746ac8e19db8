package permit_test

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/call"
	"github.com/assent-pdp/assent/pdp/internal/policy/source"
	"github.com/assent-pdp/assent/pdp/pdptest"
	"github.com/assent-pdp/assent/pdp/permit"
)

// This reads the token as docs/permits.md describes it, with no JWT library and none of our code.
func TestToken_ApprovedByTwo_IsAsDocumented(t *testing.T) {
	g := startGate(t)
	version := g.Push(pdptest.Starter(t, "above: {amount: 100}", "above: {amount: 100}\n      quorum: 2"))
	refund := pdptest.Refund("req-1", "2.4e2")
	refund.StateVersion = "etag-7"
	review := g.verify(refund, "").GetReview()
	g.approve(review, "lee", "Charged twice.")
	g.approve(review, "kim", "Agreed <é>.")
	given := g.verify(refund, "").GetPermit()
	token, now := given.GetToken(), g.Ledger.Now().Unix()

	var set struct{ Keys []map[string]string }
	_, published := g.published()
	require.NoError(t, json.Unmarshal(published, &set))
	require.Len(t, set.Keys, 1)
	key := set.Keys[0]
	assert.Equal(t, map[string]string{
		"kty": "OKP", "crv": "Ed25519", "alg": "EdDSA", "use": "sig", "kid": key["kid"], "x": key["x"],
	}, key)
	public, err := base64.RawURLEncoding.DecodeString(key["x"])
	require.NoError(t, err)

	assert.True(t, ed25519.Verify(public, []byte(token[:strings.LastIndex(token, ".")]), []byte(part(t, token, 2))))
	assert.JSONEq(t, fmt.Sprintf(`{"alg": "EdDSA", "typ": "assent-permit+jwt", "kid": %q}`, key["kid"]),
		part(t, token, 0))
	assert.JSONEq(t, fmt.Sprintf(`{"jti": %q, "iss": %q, "aud": "billing", "iat": %d, "exp": %d,
		"request_id": "req-1", "runner": "support-bot", "actor": "agent-a", "requester": "dana",
		"tool": "create_refund", "resource": "invoice-42", "args_sha256": "%x",
		"preconditions": {"state.status": "paid", "state.dispute_hold": false}, "state_version": "etag-7",
		"policy_version": %q, "review_id": %q,
		"approvers": [{"id": "lee", "rationale": "Charged twice."}, {"id": "kim", "rationale": "Agreed <é>."}]}`,
		given.GetId(), g.PublicURL, now, now+30, sha256.Sum256([]byte(`{"amount":240}`)), version, review.GetId()),
		part(t, token, 1))
}

func TestToken_NoAudience_IsNotMade(t *testing.T) {
	g := startGate(t)
	reply, err := g.runner.Verify(t.Context(), &assentv1.VerifyRequest{Call: pdptest.Refund("req-1", 40)})
	require.NoError(t, err)
	assert.NotEmpty(t, reply.GetPermit().GetId())
	assert.Empty(t, reply.GetPermit().GetToken())
}

func TestToken_ReplayedAfterARestart_IsTheSame(t *testing.T) {
	g := startGate(t)
	refund := pdptest.Refund("req-1", 240)
	g.approve(g.verify(refund, "").GetReview(), "lee", "Charged twice.")
	first := g.verify(refund, "attempt-1").GetPermit()
	require.Contains(t, part(t, first.GetToken(), 1), "Charged twice.")

	g.Advance(10 * time.Second)
	g.Restart()
	g.runner, refund.StateVersion, refund.Note = g.Runner("support-bot"), "etag-8", "Again."
	again := g.verify(refund, "attempt-1").GetPermit()

	assert.True(t, again.GetReplayed())
	assert.Equal(t, first.GetToken(), again.GetToken())
}

func TestToken_AllowedByPolicyAfterAnotherCallWasApproved_NamesNoApprover(t *testing.T) {
	g := startGate(t)
	g.approve(g.verify(pdptest.Refund("req-1", 240), "").GetReview(), "lee", "Charged twice.")
	smaller := pdptest.Refund("req-1", 40)

	claims, err := g.checker().Check(t.Context(), g.token(smaller), received(smaller))
	require.NoError(t, err)
	assert.Empty(t, claims.Approvers)
	assert.Empty(t, claims.ReviewID)
}

func anyCall(args, state string) *assentv1.Call {
	return &assentv1.Call{Actor: &assentv1.Actor{Id: "agent-a"}, Tool: "deploy", ArgsJson: args, StateJson: state}
}

func TestCheckState_BoundFacts_AreComparedExactly(t *testing.T) {
	g := startGate(t)
	g.Push(pdptest.Rego(`allow := true
preconditions contains ["state", "a.b", "account"]
preconditions contains "state.owner"
preconditions contains {"path": "state.freeze", "optional": true}`,
		`deploy: {state: {properties: {a.b: {type: object}, owner: {}, freeze: {}}}}`))
	c := anyCall(`{}`, `{"a.b": {"account": 9007199254740993}, "owner": null, "memo": "x"}`)
	claims, err := g.checker().Check(t.Context(), g.token(c), received(c))
	require.NoError(t, err)
	assert.Equal(t, map[string]any{`state["a.b"].account`: json.Number("9007199254740993"), "state.owner": nil},
		claims.Preconditions)

	assert.NoError(t, claims.CheckState([]byte(`{"owner": null, "memo": "y", "a.b": {"account": 9007199254740993.0}}`)))
	for state, named := range map[string]string{
		`{"owner": null, "a.b": {"account": 9007199254740992}}`:                 "account",
		`{"a.b": {"account": 9007199254740993}}`:                                "state.owner",
		`{"owner": null, "a.b": {"account": 9007199254740993}, "freeze": null}`: "state.freeze",
		`[]`: "object",
	} {
		err := claims.CheckState([]byte(state))
		assert.ErrorIs(t, err, permit.ErrState, state)
		assert.ErrorContains(t, err, named)
	}
}

func TestCheckState_WholeStateBound_RefusesANewFact(t *testing.T) {
	g := startGate(t)
	g.Push(pdptest.Rego(`allow := true`, pdptest.AnyTool))
	c := anyCall(`{}`, `{"status": "paid"}`)
	claims, err := g.checker().Check(t.Context(), g.token(c), received(c))
	require.NoError(t, err)

	assert.NoError(t, claims.CheckState([]byte(`{"status": "paid"}`)))
	assert.ErrorIs(t, claims.CheckState([]byte(`{"status": "paid", "hold": true}`)), permit.ErrState)
}

func startGateWithSecrets(t *testing.T) *fixture {
	g := startGate(t)
	g.Push(source.Files{
		"policy.rego": []byte("package assent\n\nallow := true\n\npreconditions contains \"state.lock\"\n"),
		"data.yaml": []byte(`schemas:
  deploy:
    args:
      properties:
        password: {writeOnly: true}
        hosts: {items: {properties: {key: {writeOnly: true}}}}
    state:
      properties:
        lock: {properties: {pin: {writeOnly: true}}}
`),
	})
	return g
}

func TestToken_SecretValues_LeaveNoTraceAndAllElseIsChecked(t *testing.T) {
	g := startGateWithSecrets(t)
	const args, state = `{"password": "hunter2", "hosts": [{"name": "a"}, {"name": "b", "key": {"n": 7}}]}`,
		`{"lock": {"by": "lee", "pin": 1234}}`
	c, checker := anyCall(args, state), g.checker()
	token := g.token(c)

	claims, err := checker.Check(t.Context(), token, received(c))
	require.NoError(t, err)
	assert.Equal(t, permit.Secrets{"password": true, "hosts": permit.Secrets{"1": permit.Secrets{"key": true}}},
		claims.SecretArgs)
	assert.Equal(t, fmt.Sprintf("%x",
		sha256.Sum256([]byte(`{"hosts":[{"name":"a"},{"key":null,"name":"b"}],"password":null}`))), claims.ArgsDigest)
	assert.Equal(t, map[string]any{"state.lock": map[string]any{"by": "lee", "pin": nil}}, claims.Preconditions)
	assert.NotContains(t, part(t, token, 1), call.MaskPrefix)
	assert.NoError(t, claims.CheckState([]byte(state)))
	assert.ErrorIs(t, claims.CheckState([]byte(`{"lock": {"by": "kim", "pin": 1234}}`)), permit.ErrState)

	guess := anyCall(strings.NewReplacer("hunter2", "guess", "7", "8").Replace(args),
		strings.Replace(state, "1234", "9", 1))
	other, err := checker.Check(t.Context(), g.token(guess), received(guess))
	require.NoError(t, err)
	other.ID = claims.ID
	assert.Equal(t, claims, other, "a right guess and a wrong one look the same")

	for _, change := range [][2]string{
		{`"b"`, `"c"`}, {`"password": "hunter2", `, ``}, {`"name": "a"`, `"name": "a", "key": 1`},
	} {
		_, err := checker.Check(t.Context(), token,
			received(anyCall(strings.Replace(args, change[0], change[1], 1), state)))
		assert.ErrorIs(t, err, permit.ErrArgs, change)
	}
}
