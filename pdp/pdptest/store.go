package pdptest

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	ledgerv1 "github.com/assent-pdp/assent/gen/assent/ledger/v1"
	"github.com/assent-pdp/assent/pdp/internal/ledger/sqlstore"
	"github.com/assent-pdp/assent/pdp/internal/ledger/sqlstore/pgtest"
)

// LedgerFile is the name of the SQLite ledger in a data folder.
const LedgerFile = sqlstore.LedgerFile

// Postgres is a real PostgreSQL server in a temporary folder.
type Postgres = pgtest.Server

// StartPostgres starts a PostgreSQL server, which the caller must close.
func StartPostgres() (*Postgres, error) { return pgtest.Start() }

// ReadJournal returns the state of the journal in a stopped server's SQLite ledger.
func ReadJournal(t testing.TB, dataDir string) *ledgerv1.Journal {
	t.Helper()
	store, err := sqlstore.OpenBareSQLite(t.Context(), filepath.Join(dataDir, LedgerFile))
	require.NoError(t, err)
	defer store.Close()
	head, _, err := store.Head(t.Context())
	require.NoError(t, err)
	journal := &ledgerv1.Journal{}
	require.NoError(t, proto.Unmarshal(head, journal))
	return journal
}
