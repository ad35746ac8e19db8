package cli

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/pdptest"
)

// asAuditor prepares a command for a server and its data folder.
func asAuditor(t *testing.T, s *pdptest.Server, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), "assent", args...)
	cmd.Env = append(os.Environ(), "ASSENT_ADDR="+s.Addr, "ASSENT_DATA="+s.Config.DataDir,
		"ASSENT_TOKEN="+s.Token("auditor", identity.Auditor))
	return cmd
}

func outputOf(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	text, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", text)
	return string(text)
}

func TestAuditList_FollowingManyPagesAndARestart_PrintsEachEntryOnce(t *testing.T) {
	t.Parallel()
	s := pdptest.Start(t)
	var sent []string
	send := func(n int) {
		calls := make([]*assentv1.Call, n)
		for i := range calls {
			sent = append(sent, fmt.Sprint("req-", len(sent)))
			calls[i] = pdptest.Refund(sent[len(sent)-1], 1)
		}
		for batch := range slices.Chunk(calls, 1000) {
			_, err := s.Runner("runner").CheckBatch(t.Context(), &assentv1.CheckBatchRequest{Calls: batch})
			require.NoError(t, err)
		}
	}
	send(2100)
	assert.Equal(t, 2100,
		strings.Count(outputOf(t, asAuditor(t, s, "audit", "list", "--tool", "create_refund")), "check: allow"))

	follow := asAuditor(t, s, "audit", "list", "--follow", "--json", "--tool", "create_refund", "--limit", "2105")
	stdout, err := follow.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, follow.Start())
	var seen []string
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		_, rest, _ := strings.Cut(lines.Text(), `"request_id":"`)
		id, _, _ := strings.Cut(rest, `"`)
		seen = append(seen, id)
		if len(seen) == 2100 {
			s.Restart()
			send(5)
		}
	}
	require.NoError(t, follow.Wait())
	slices.Sort(sent)
	slices.Sort(seen)
	assert.Equal(t, sent, seen)
}
