//go:build full

package sqlstore_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/internal/ledger"
	"github.com/assent-pdp/assent/pdp/internal/ledger/sqlstore"
	"github.com/assent-pdp/assent/pdp/internal/ledger/sqlstore/pgtest"
	"github.com/assent-pdp/assent/pdp/internal/ledger/storetest"
)

func TestPostgres(t *testing.T) {
	postgres, err := pgtest.Start()
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, postgres.Close()) })
	storetest.Run(t, func(t *testing.T) storetest.Database {
		url, err := postgres.NewDatabase(t.Context())
		require.NoError(t, err)
		return storetest.Database{
			Open: func() (ledger.Store, error) { return sqlstore.OpenPostgres(t.Context(), url) },
			Exec: execOn("pgx", url),
		}
	})
}
