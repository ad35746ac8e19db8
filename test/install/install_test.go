//go:build full

package install

import (
	"bufio"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/test/process"
)

func run(t *testing.T, dir string, env []string, command ...string) string {
	t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s\n%s", cmd, output)
	return strings.TrimSpace(string(output))
}

func TestArchive_RunsTheRefundStory(t *testing.T) {
	root, err := process.Root()
	require.NoError(t, err)
	dist := t.TempDir()
	run(t, root, nil, "make", "archives", "DIST="+dist, "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH)
	run(t, dist, nil, "sh", "-c", "tar -xzf assent-*.tar.gz --strip-components=1")
	assert.Regexp(t, `^assent \d+\.\d+\.\d+ `, run(t, dist, nil, "./assent", "version"))
	refundStory(t, filepath.Join(dist, "assent"))
}

// This installs the last commit, not the working tree.
func TestGoInstall_FromGit_RunsTheRefundStory(t *testing.T) {
	root, err := process.Root()
	require.NoError(t, err)
	bin, clone := t.TempDir(), t.TempDir()
	run(t, clone, nil, "git", "clone", "--quiet", "--bare", root, ".")
	const module = "github.com/assent-pdp/assent"
	run(t, bin, []string{
		"GOBIN=" + bin,
		"GOPRIVATE=" + module,
		"GOFLAGS=-trimpath",
		"CGO_ENABLED=0", // the archive's flags, to reuse its build cache
		"GIT_ALLOW_PROTOCOL=file",
		"GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://" + clone + ".insteadOf",
		"GIT_CONFIG_VALUE_0=https://" + module,
	}, "go", "install", module+"/cmd/assent@"+run(t, root, nil, "git", "rev-parse", "HEAD"))
	refundStory(t, filepath.Join(bin, "assent"))
}

// refundStory uses nothing but the binary, in an empty folder and with an empty environment.
func refundStory(t *testing.T, binary string) {
	dir := t.TempDir()
	assent := func(env []string, args ...string) *exec.Cmd {
		cmd := exec.Command(binary, args...)
		cmd.Dir, cmd.Env = dir, append([]string{"HOME=" + dir}, env...)
		return cmd
	}
	server := assent(nil, "serve", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0")
	welcome, err := server.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, server.Start())
	defer func() { require.NoError(t, errors.Join(server.Process.Signal(syscall.SIGTERM), server.Wait())) }()
	tokens, addr := map[string]string{}, ""
	for lines := bufio.NewScanner(welcome); addr == "" && lines.Scan(); {
		if words := strings.Fields(lines.Text()); len(words) == 2 {
			tokens[words[0]] = words[1]
		}
		addr = regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(lines.Text())
	}

	var answer struct {
		Reasons []struct{ Code string }
		Review  struct{ ID, Digest string }
	}
	as := func(role string, args ...string) int {
		cmd := assent([]string{"ASSENT_ADDR=" + addr, "ASSENT_TOKEN=" + tokens[role]}, append(args, "--json")...)
		output, _ := cmd.Output()
		require.NoError(t, json.Unmarshal(output, &answer), "%s printed %s", cmd, output)
		return cmd.ProcessState.ExitCode()
	}
	verify := func(request, tool, args string, status int, code string) {
		t.Helper()
		assert.Equal(t,
			status,
			as("runner", "verify", "--request-id", request, "--actor", "agent-a", "--role", "support", "--tool", tool,
				"--resource", "invoice-42", "--args", args, "--state", `{"status": "paid", "dispute_hold": false}`),
		)
		assert.Equal(t, code, answer.Reasons[0].Code)
	}
	verify("req-1", "create_refund", `{"amount": 240}`, 3, "over_threshold")
	require.Zero(t,
		as("reviewer", "review", "approve", answer.Review.ID, "--digest", answer.Review.Digest, "--rationale",
			"Charged twice."),
	)
	verify("req-2", "create_refund", `{"amount": 2400}`, 3, "over_threshold")
	verify("req-1", "create_refund", `{"amount": 240}`, 0, "approved")
	verify("req-1", "create_refund", `{"amount": 240}`, 4, "already_used")
	verify("req-3", "delete_customer", `{}`, 4, "not_allowed")
	verify("req-4", "create_refund", `{"amount": "240"}`, 4, "invalid_args")
}
