//go:build full

package limits

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/pdptest"
	"github.com/assent-pdp/assent/test/process"
)

func TestStalledPostgres_GivesNoPermit_AndTheServerRecovers(t *testing.T) {
	t.Parallel()
	database, err := pdptest.StartPostgres()
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, database.Close()) })
	url, err := database.NewDatabase(t.Context())
	require.NoError(t, err)
	f := open(t, process.Start(t, process.Config{Flags: []string{"--database", url}}))
	f.surviveOutage(t, holdLock(t, "pgx", url, "BEGIN; SELECT FROM head FOR UPDATE"))
}
