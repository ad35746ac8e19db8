package cli

import (
	"database/sql"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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
	assert.Regexp(t, `ledger restored  from a backup of 2.*\n.*forgotten.*\n +origin: \S+/restored-at-`,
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
	changeSQLite(t, own, "DROP TRIGGER log_refuses_update; UPDATE log SET time = 1 WHERE idx = 0")
	assert.Contains(t, failureOf(t, s, "ledger", "restore", own), "damaged at entry 0")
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

func changeSQLite(t *testing.T, file, statements string) {
	db, err := sql.Open("sqlite", file)
	require.NoError(t, err)
	defer db.Close()
	_, err = db.Exec(statements)
	require.NoError(t, err)
}
