package e2e

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/test/process"
)

var (
	printedToken   = regexp.MustCompile(`(?m)^ +(runner|reviewer|auditor|admin) +(\S+)$`)
	printedCommand = regexp.MustCompile(`(?m)^ +grpcurl .*$`)
)

func TestServe_FirstStart_PrintsFourTokensOnceWithALineToPaste(t *testing.T) {
	s := process.Start(t, process.Config{})
	require.NoError(t, s.Terminate())
	welcome, log := s.Stdout(), s.Stderr()
	tokens := map[string]string{}
	for _, match := range printedToken.FindAllStringSubmatch(welcome, -1) {
		tokens[match[1]] = match[2]
		assert.NotContains(t, log, match[2])
	}
	require.Len(t, tokens, 4, welcome)

	require.NoError(t, s.Restart(t.Context()))
	path, err := grpcurlPath()
	require.NoError(t, err)
	shell := exec.CommandContext(t.Context(), "sh", "-c", printedCommand.FindString(welcome))
	shell.Env = append(os.Environ(), "PATH="+filepath.Dir(path))
	out, err := shell.CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Contains(t, string(out), "DECISION_NEEDS_REVIEW")

	caller{s.Addr, tokens["reviewer"]}.call(t, "ReviewService/ListReviews", "{}")
	caller{s.Addr, tokens["auditor"]}.call(t, "AuditService/ListEvents", "{}")
	caller{s.Addr, tokens["admin"]}.call(t, "AdminService/GetPolicy", "{}")

	require.NoError(t, s.Terminate())
	assert.Empty(t, s.Stdout(), "a second start prints no token")
}

func TestServe_FirstStart_MakesADataFolderForItsOwnerAlone(t *testing.T) {
	s := process.Start(t, process.Config{})

	require.NoError(t, filepath.Walk(s.DataDir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && (info.IsDir() || info.Size() > 0) {
			assert.Zero(t, info.Mode().Perm()&0o077, "%s is %s", path, info.Mode())
		}
		return err
	}))
}

// refusal starts a server that must not start, and returns what it said.
func refusal(t *testing.T, flags ...string) string {
	t.Helper()
	s, err := process.Launch(t.Context(), process.Config{DataDir: t.TempDir(), Flags: flags})
	if err == nil {
		s.Kill()
	}
	var exit *exec.ExitError
	require.ErrorAs(t, err, &exit)
	assert.Equal(t, 1, exit.ExitCode())
	return err.Error()
}

func TestServe_BadPolicyFolder_StopsTheStartAndNamesFileAndLine(t *testing.T) {
	for name, rule := range map[string]string{
		"syntax":         "allow if input.tool == )",
		"unreached rule": `reviews contains {"code": "large"} if input.args.amount > 100`,
		"random":         `allow if rand.intn("dice", 6) == 0`,
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			require.NoError(t,
				os.WriteFile(filepath.Join(dir, "limits.rego"), []byte("package assent\n\n"+rule+"\n"), 0o600))
			assert.Contains(t, refusal(t, "--policies", dir), "limits.rego:3")
		})
	}
}

func TestServe_AddressBeyondLoopback_IsRefusedWithoutTheFlag(t *testing.T) {
	for _, flag := range []string{"--listen", "--http"} {
		said := refusal(t, flag, "0.0.0.0:0")
		assert.Contains(t, said, flag+" 0.0.0.0:0 is not loopback")
		assert.Contains(t, said, "--allow-plaintext")
	}
}
