//go:build full

package sqlstore_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/internal/ledger/sqlstore"
	"github.com/assent-pdp/assent/pdp/internal/ledger/sqlstore/pgtest"
)

func TestMain(m *testing.M) {
	postgres, err := pgtest.Start()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer postgres.Close()
	newDatabase["postgres"] = func(t *testing.T) database {
		url, err := postgres.NewDatabase(t.Context())
		require.NoError(t, err)
		return database{
			driver: "pgx", name: url, open: sqlstore.OpenPostgres,
			ownChanges: []string{
				"TRUNCATE log",
				"INSERT INTO log VALUES (1, 0, 0, '') ON CONFLICT (last_index) DO UPDATE SET data = excluded.data",
			},
		}
	}
	m.Run()
}
