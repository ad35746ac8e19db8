package e2e

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/pdptest"
	"github.com/assent-pdp/assent/pdp/permit"
	"github.com/assent-pdp/assent/test/process"
)

func TestKey_RotatedAndThenRevoked_ARunningServerFollows(t *testing.T) {
	s := process.Start(t, process.Config{Flags: []string{"--permit-ttl", "1h"}})
	runner := s.Client(t, "support-bot", pdptest.Runner)
	sign := func() string {
		reply, err := runner.Policy.Verify(t.Context(),
			&assentv1.VerifyRequest{Call: invoiceCall("", "get_invoice", "{}"), Audience: "billing"})
		require.NoError(t, err)
		return reply.GetPermit().GetToken()
	}
	check := func(token string) error {
		checker, err := permit.NewChecker(
			permit.Config{Audience: "billing", KeysURL: "http://" + s.HTTPAddr + permit.KeysPath},
		)
		require.NoError(t, err)
		_, err = checker.Check(t.Context(), token, permit.Call{Tool: "get_invoice", Resource: "invoice-42"})
		return err
	}
	key := func(args ...string) []byte {
		out, err := s.Command(t.Context(), "", append([]string{"key"}, args...)...).CombinedOutput()
		require.NoError(t, err, "%s", out)
		return out
	}

	first := sign()
	var rotated struct{ ID string }
	require.NoError(t, json.Unmarshal(key("rotate", "--json"), &rotated))
	second := sign()
	assert.NoError(t, check(first))
	assert.NoError(t, check(second))
	assert.Regexp(t, `\n`+rotated.ID+` .* signing\n.* retired `, string(key("list")))

	key("rotate", "--revoke")
	assert.ErrorIs(t, check(first), permit.ErrUnknownKey)
	assert.ErrorIs(t, check(second), permit.ErrUnknownKey)
	assert.NoError(t, check(sign()))
	assert.NotContains(t, string(key("list", "--json")), rotated.ID)
}
