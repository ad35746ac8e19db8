package sqlstore_test

import (
	"database/sql"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/internal/ledger"
	"github.com/assent-pdp/assent/pdp/internal/ledger/sqlstore"
	"github.com/assent-pdp/assent/pdp/internal/ledger/storetest"
)

func execOn(driver, source string) func(string) error {
	return func(text string) error {
		db, err := sql.Open(driver, source)
		if err != nil {
			return err
		}
		defer db.Close()
		_, err = db.Exec(text)
		return err
	}
}

func TestSQLite_Replace_IsRefused(t *testing.T) {
	file := filepath.Join(t.TempDir(), "ledger.db")
	store, err := sqlstore.OpenSQLite(t.Context(), file)
	require.NoError(t, err)
	require.NoError(t, store.Close())
	const replace = "REPLACE INTO log VALUES (0, 0, 0, 0, x'', x'')"
	require.NoError(t, execOn("sqlite", file)(replace))
	require.ErrorContains(t, execOn("sqlite", file)(replace), "the log is append-only")
}

func TestSQLite(t *testing.T) {
	storetest.Run(t, func(t *testing.T) storetest.Database {
		file := filepath.Join(t.TempDir(), "my ledger #1 100%.db")
		return storetest.Database{
			Open: func() (ledger.Store, error) { return sqlstore.OpenSQLite(t.Context(), file) },
			Exec: execOn("sqlite", file),
		}
	})
}
