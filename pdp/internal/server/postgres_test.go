//go:build full

package server_test

import (
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/internal/server"
	"github.com/assent-pdp/assent/pdp/pdptest"
)

func TestGetStatus_DatabaseDoesNotAnswer_GivesWhatItKnows(t *testing.T) {
	t.Parallel()
	postgres, err := pdptest.StartPostgres()
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, postgres.Close()) })
	database, err := postgres.NewDatabase(t.Context())
	require.NoError(t, err)
	s := pdptest.Start(t, func(c *server.Config) { c.Database, c.Ledger.StallAfter = database, 5*time.Second })
	before := statusOf(t, s)

	conn, err := pgx.Connect(t.Context(), database)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), "BEGIN; LOCK TABLE head")
	require.NoError(t, err)
	status := statusOf(t, s)
	assert.True(t, status.GetPartial())
	assert.False(t, status.GetStoreHealthy())
	assert.Equal(t, before.GetPolicyVersion(), status.GetPolicyVersion())

	require.NoError(t, conn.Close(t.Context()))
	eventually(t, s.Ledger.Healthy, "the store recovers")
}
