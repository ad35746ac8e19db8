package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestServe_PolicyKey_RefusesAnUnsignedFolder_AndIsNeverSilentlyOff(t *testing.T) {
	key := filepath.Join(t.TempDir(), "public.pem")
	require.NoError(t, os.WriteFile(key, []byte(`-----BEGIN PUBLIC KEY-----
MCowBQYDK2VwAyEAGb9ECWmEzf6FQbrBZ9w7lshQhqowtrbLDFw4rXAxZuE=
-----END PUBLIC KEY-----
`), 0o600))
	serve := func(args ...string) error {
		return run(t.Context(), append([]string{
			"serve",
			"--data",
			t.TempDir(),
			"--listen",
			"127.0.0.1:0",
			"--http",
			"127.0.0.1:0",
			"--policies",
			"../../policies/starter",
		}, args...))
	}
	require.ErrorContains(t, serve("--policy-key", key), "the policy is not signed")
	require.ErrorContains(t, serve("--policy-key", key+".missing"), "--policy-key")
	require.ErrorContains(t, serve("--policy-key", ""), "--policy-key is empty")
	t.Setenv("ASSENT_POLICY_KEY", "")
	assert.ErrorContains(t, serve(), "--policy-key is empty")
}
