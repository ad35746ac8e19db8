//go:build full

package ledger_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/internal/ledger/sqlstore/pgtest"
)

func TestMain(m *testing.M) {
	postgres, err := pgtest.Start()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer postgres.Close()
	newDatabase["postgres"] = func(t testing.TB) string {
		url, err := postgres.NewDatabase(t.Context())
		require.NoError(t, err)
		return url
	}
	m.Run()
}
