package cli

import (
	"bufio"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestServe_FirstStart_PrintsACallThatNeedsNoOtherProgram(t *testing.T) {
	server := exec.CommandContext(t.Context(), "assent", "serve", "--data", t.TempDir(), "--listen", "127.0.0.1:0",
		"--http", "127.0.0.1:0")
	out, err := server.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })

	var line string
	lines := bufio.NewScanner(out)
	for !strings.Contains(line, "assent.v1") && !strings.HasPrefix(line, "  echo ") && lines.Scan() {
		line = lines.Text()
	}
	require.Contains(t, line, "assent check")
	answer, _ := exec.CommandContext(t.Context(), "sh", "-c", line).CombinedOutput()
	assert.Contains(t, string(answer), "NEEDS REVIEW")
}
