package permit_test

import (
	"encoding/base64"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/pdptest"
	"github.com/assent-pdp/assent/pdp/permit"
)

const audience = "billing"

// fixture is a real server, with a runner and a receiver that share its clock.
type fixture struct {
	*pdptest.Server
	t      testing.TB
	runner assentv1.PolicyServiceClient
}

func startGate(t testing.TB) *fixture {
	s := pdptest.Start(t, pdptest.Frozen)
	return &fixture{Server: s, t: t, runner: s.Runner("support-bot")}
}

func (g *fixture) checker(options ...func(*permit.Config)) *permit.Checker {
	g.t.Helper()
	config := permit.Config{
		Audience: audience, KeysURL: g.PublicURL + permit.KeysPath, Issuer: g.PublicURL, Now: g.Ledger.Now,
	}
	for _, option := range options {
		option(&config)
	}
	checker, err := permit.NewChecker(config)
	require.NoError(g.t, err)
	return checker
}

func (g *fixture) verify(call *assentv1.Call, attemptID string) *assentv1.VerifyResponse {
	g.t.Helper()
	reply, err := g.runner.Verify(g.t.Context(),
		&assentv1.VerifyRequest{Call: call, AttemptId: attemptID, Audience: audience})
	require.NoError(g.t, err)
	return reply
}

func (g *fixture) token(call *assentv1.Call) string {
	g.t.Helper()
	reply := g.verify(call, "")
	require.NotEmpty(g.t, reply.GetPermit().GetToken(), "%v", reply)
	return reply.GetPermit().GetToken()
}

func (g *fixture) approve(review *assentv1.Review, reviewer, rationale string) {
	g.t.Helper()
	_, err := g.Reviewer(reviewer).Approve(g.t.Context(),
		&assentv1.ApproveRequest{ReviewId: review.GetId(), Digest: review.GetDigest(), Rationale: rationale})
	require.NoError(g.t, err)
}

func (g *fixture) published() (status int, keys []byte) {
	g.t.Helper()
	response, err := http.Get(g.PublicURL + permit.KeysPath)
	require.NoError(g.t, err)
	defer response.Body.Close()
	keys, err = io.ReadAll(response.Body)
	require.NoError(g.t, err)
	return response.StatusCode, keys
}

// received gives a call as its receiver sees it.
func received(call *assentv1.Call) permit.Call {
	return permit.Call{
		Tool: call.GetTool(), Resource: call.GetResource(), Args: []byte(call.GetArgsJson()),
		RequestID: call.GetRequestId(),
	}
}

// part decodes a token's header (0), claims (1) or signature (2).
func part(t testing.TB, token string, i int) string {
	t.Helper()
	text, err := base64.RawURLEncoding.DecodeString(strings.Split(token, ".")[i])
	require.NoError(t, err)
	return string(text)
}

func join(parts ...string) string {
	for i, part := range parts {
		parts[i] = base64.RawURLEncoding.EncodeToString([]byte(part))
	}
	return strings.Join(parts, ".")
}
