//go:build full

package cli

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/ledger/sqlstore/pgtest"
	"github.com/assent-pdp/assent/pdp/pdptest"
)

func TestLedger_CopiedToPostgres_BackedUpAndRestored_KeepsItsTree(t *testing.T) {
	postgres, err := pgtest.Start()
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, postgres.Close()) })
	first, err := postgres.NewDatabase(t.Context())
	require.NoError(t, err)
	second, err := postgres.NewDatabase(t.Context())
	require.NoError(t, err)

	s := pdptest.Start(t)
	verify := func() *assentv1.VerifyResponse {
		resp, err := s.Runner("runner").Verify(t.Context(), &assentv1.VerifyRequest{Call: pdptest.Refund("used", 1)})
		require.NoError(t, err)
		return resp
	}
	require.NotNil(t, verify().GetPermit())
	s.Auditor()
	s.Restart() // so that the last change of principals has been logged
	checkpoint := outputOf(t, asAuditor(t, s, "audit", "checkpoint"))
	servedFrom := func(database string) {
		s.Config.Database = database
		s.Restart()
		assert.Equal(t, "already_used", verify().GetReasons()[0].GetCode())
		audit := asAuditor(t, s, "audit", "verify", "--public-key", s.Key.VerifierKey(), "--checkpoint", "/dev/stdin")
		audit.Stdin = strings.NewReader(checkpoint)
		assert.Contains(t, outputOf(t, audit), "extends")
	}

	assert.Contains(t, failureOf(t, s, "ledger", "backup", filepath.Join(t.TempDir(), "none.db"), "--database", first),
		"there is no ledger in database")
	conn, err := pgx.Connect(t.Context(), first)
	require.NoError(t, err)
	var tables int
	require.NoError(t,
		conn.QueryRow(t.Context(), "SELECT count(*) FROM pg_tables WHERE schemaname = 'public'").Scan(&tables))
	require.NoError(t, conn.Close(t.Context()))
	assert.Zero(t, tables)

	require.NoError(t, s.Close())
	root := regexp.QuoteMeta(strings.Split(checkpoint, "\n")[2])
	assert.Regexp(t, `SQLite +\d+ +`+root+`\nPostgreSQL +\d+ +`+root,
		outputOf(t, asAuditor(t, s, "ledger", "copy", "--database", first)))
	assert.Contains(t, failureOf(t, s, "ledger", "copy", "--database", second), "has been moved")
	servedFrom(first)

	file := backUp(t, s, "--database", first)
	assert.Contains(t, failureOf(t, s, "ledger", "restore", file, "--database", first), "holds a ledger already")
	outputOf(t, asAuditor(t, s, "ledger", "restore", file, "--database", second))
	servedFrom(second)
}
