package cli

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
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

func TestAuditList_WithACursor_GoesOnAfterAKill(t *testing.T) {
	t.Parallel()
	s := pdptest.Start(t)
	send := func(id string) {
		_, err := s.Runner("runner").Check(t.Context(), &assentv1.CheckRequest{Call: pdptest.Refund(id, 1)})
		require.NoError(t, err)
	}
	list := func(args ...string) *exec.Cmd {
		return asAuditor(t, s, slices.Concat([]string{"audit", "list", "--json", "--kind", "decided"}, args)...)
	}
	cursor := "--cursor=" + filepath.Join(t.TempDir(), "siem.cursor")
	send("first")
	send("second")
	send("third")
	assert.Contains(t, outputOf(t, list(cursor, "--limit", "1")), `"request_id":"first"`)

	follow := list(cursor, "--follow")
	stdout, err := follow.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, follow.Start())
	lines := bufio.NewScanner(stdout)
	for _, id := range []string{"second", "third"} {
		require.True(t, lines.Scan())
		assert.Contains(t, lines.Text(), `"request_id":"`+id+`"`)
	}
	send("fourth") // once this is printed, the page before it is in the cursor
	require.True(t, lines.Scan())
	require.NoError(t, follow.Process.Kill())
	require.Error(t, follow.Wait())

	send("fifth")
	rest := outputOf(t, list(cursor, "--since", "0s"))
	assert.NotContains(t, rest, `"request_id":"third"`)
	assert.Contains(t, rest, `"request_id":"fifth"`)
	assert.Empty(t, outputOf(t, list(cursor)))
}

func TestAuditList_RefundsThatAReviewerApproved_ShowsTheCalls(t *testing.T) {
	t.Parallel()
	s := pdptest.Start(t)
	for _, amount := range []int{240, 600} {
		reply, err := s.Runner("runner").Check(t.Context(),
			&assentv1.CheckRequest{Call: pdptest.Refund(fmt.Sprint("r", amount), amount)})
		require.NoError(t, err)
		_, err = s.Reviewer("lee", "finance").Approve(t.Context(), &assentv1.ApproveRequest{
			ReviewId: reply.GetReview().GetId(), Digest: reply.GetReview().GetDigest(), Rationale: "Fine",
		})
		require.NoError(t, err)
	}
	list := func(args ...string) string {
		search := []string{"audit", "list", "--reviewer", "lee", "--where", "input.args.amount > 500", "--since", "7d"}
		return outputOf(t, asAuditor(t, s, append(search, args...)...))
	}
	assert.Regexp(t, `^\S.* vote: approved .*\n +create_refund on .*"amount":600.*\n +lee: "Fine"\n$`, list())
	assert.Regexp(t, `^\{.*"voted":.*,"call":\{.*600.*\}\n$`, list("--json", "--calls"))
	assert.NotContains(t, list("--json"), `"call"`)
	assert.Regexp(t, `^ENTRIES +REVIEWER\n1 +lee\n$`, list("--count-by", "reviewer"))
	assert.JSONEq(t, `{"create_refund": 1}`, list("--count-by", "tool", "--json"))
}
