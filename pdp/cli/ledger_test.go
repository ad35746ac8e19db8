package cli

import (
	"database/sql"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/ledger/sqlstore"
	"github.com/assent-pdp/assent/pdp/pdptest"
)

func backUp(t *testing.T, s *pdptest.Server, flags ...string) string {
	file := filepath.Join(t.TempDir(), "backup.db")
	outputOf(t, asAuditor(t, s, append([]string{"ledger", "backup", file}, flags...)...))
	return file
}

func failureOf(t *testing.T, s *pdptest.Server, args ...string) string {
	t.Helper()
	text, err := asAuditor(t, s, args...).CombinedOutput()
	require.Error(t, err, "%s", text)
	return string(text)
}

// loseLedger stops a server and takes its SQLite ledger away.
func loseLedger(t *testing.T, s *pdptest.Server) {
	require.NoError(t, s.Close())
	require.NoError(t, os.Remove(filepath.Join(s.Config.DataDir, sqlstore.LedgerFile)))
}

func TestLedgerRestore_ThenServed_ShowsInTheLogAndVerifies(t *testing.T) {
	t.Parallel()
	s := pdptest.Start(t)
	file := backUp(t, s)
	loseLedger(t, s)
	outputOf(t, asAuditor(t, s, "ledger", "restore", file))
	s.Restart()
	assert.Regexp(t, `ledger restored  to its state of 2.*\n.*forgotten.*\n +origin: \S+/restored-at-`,
		outputOf(t, asAuditor(t, s, "audit", "list")))
	assert.Regexp(t, `(?s)The log verifies.*restored +at entry`,
		outputOf(t, asAuditor(t, s, "audit", "verify", "--public-key", s.Key.VerifierKey())))
}

func TestLedgerRestore_AnotherKeyOrADamagedBackup_LeavesNoLedger(t *testing.T) {
	t.Parallel()
	s := pdptest.Start(t)
	others, own := backUp(t, pdptest.Start(t)), backUp(t, s)
	loseLedger(t, s)
	before, err := os.ReadDir(s.Config.DataDir)
	require.NoError(t, err)

	assert.Regexp(t, `(?s)ledger.key is the key assent/.*belongs to another.*copy ledger.key`,
		failureOf(t, s, "ledger", "restore", others))
	changeSQLite(t, own, damageLog)
	assert.Regexp(t, `damaged: .*entries 0 to`, failureOf(t, s, "ledger", "restore", own))
	require.NoError(t, os.Truncate(own, 10_000))
	assert.Contains(t, failureOf(t, s, "ledger", "restore", own), own)

	after, err := os.ReadDir(s.Config.DataDir)
	require.NoError(t, err)
	assert.Equal(t, each(before, os.DirEntry.Name), each(after, os.DirEntry.Name))
}

func TestServe_LedgerFromANewerRelease_IsRefusedByName(t *testing.T) {
	t.Parallel()
	s := pdptest.Start(t)
	require.NoError(t, s.Close())
	file := filepath.Join(s.Config.DataDir, sqlstore.LedgerFile)
	changeSQLite(t, file, "INSERT INTO migrations (version_id, is_applied) VALUES (999, 1)")
	assert.Contains(t, failureOf(t, s, "serve", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"),
		file+": it has format 999, from a newer release of Assent")
}

const damageLog = "DROP TRIGGER log_forbids_update; UPDATE log SET data = zeroblob(length(data)) WHERE first_index = 0"

func TestLedgerCheck_Damage_ExitsWith4_AndRebuildRepairsOnlyIndexes(t *testing.T) {
	t.Parallel()
	s := pdptest.Start(t)
	_, err := s.Runner("runner").Verify(t.Context(), &assentv1.VerifyRequest{Call: pdptest.Refund("pending", 240)})
	require.NoError(t, err)
	assert.Contains(t, outputOf(t, asAuditor(t, s, "ledger", "check")), "The ledger is whole.")
	require.NoError(t, s.Close())
	damage := func(flags ...string) string {
		check := asAuditor(t, s, append([]string{"ledger", "check"}, flags...)...)
		text, _ := check.Output()
		assert.Equal(t, 4, check.ProcessState.ExitCode())
		return string(text)
	}

	file := filepath.Join(s.Config.DataDir, sqlstore.LedgerFile)
	changeSQLite(t, file, "UPDATE reviews SET status = 'approved'")
	assert.Regexp(t, `(?s)The ledger is damaged.*fault +the row of review.*--rebuild`, damage())
	assert.Regexp(t, `(?s)"whole": false.*"fault": ".*the row of review`, damage("--json"))
	assert.Regexp(t, `(?s)"whole": true.*"rebuilt": true`,
		outputOf(t, asAuditor(t, s, "ledger", "check", "--rebuild", "--json")))

	changeSQLite(t, file, damageLog)
	assert.Contains(t, damage(), "assent ledger restore")
	assert.Contains(t, damage("--rebuild"), "assent ledger restore")
}

func TestLedgerAcceptLoss_OlderCopyOfTheStore_VoidsItsReviewsAndIsServedAgain(t *testing.T) {
	t.Parallel()
	s := pdptest.Start(t)
	runner := s.Runner("runner")
	verify := func(request string, amount int) (*assentv1.VerifyResponse, error) {
		return runner.Verify(t.Context(), &assentv1.VerifyRequest{Call: pdptest.Refund(request, amount)},
			grpc.WaitForReady(true))
	}
	pending, err := verify("pending", 240)
	require.NoError(t, err)
	assert.Contains(t, failureOf(t, s, "ledger", "accept-loss"), "has lost nothing")

	require.NoError(t, s.Close())
	file := filepath.Join(s.Config.DataDir, sqlstore.LedgerFile)
	older, err := os.ReadFile(file)
	require.NoError(t, err)
	s.Restart()
	_, err = verify("lost", 1)
	require.NoError(t, err)
	require.NoError(t, s.Close())
	require.NoError(t, os.WriteFile(file, older, 0o600))
	s.Restart()
	_, err = verify("next", 1)
	require.Error(t, err)

	assert.Regexp(
		t,
		`(?s)origin +\S+/restored-at-.*voided +1 pending review and 0 unused.*used request and attempt ids`,
		outputOf(t, asAuditor(t, s, "ledger", "accept-loss")),
	)
	s.Restart() // a running server resumes only at its next poll
	again, err := verify("pending", 240)
	require.NoError(t, err)
	assert.NotEqual(t, pending.GetReview().GetId(), again.GetReview().GetId())
}

func changeSQLite(t *testing.T, file, statements string) {
	db, err := sql.Open("sqlite", file)
	require.NoError(t, err)
	defer db.Close()
	_, err = db.Exec(statements)
	require.NoError(t, err)
}
