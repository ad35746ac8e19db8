//go:build full

package fault

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/pdptest"
	"github.com/assent-pdp/assent/test/process"
)

func startPostgres(t *testing.T) (_ *pdptest.Postgres, url string) {
	database, err := pdptest.StartPostgres()
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, database.Close()) })
	url, err = database.NewDatabase(t.Context())
	require.NoError(t, err)
	return database, url
}

func TestPostgres_ThreeReplicasKilledAndCutOff_KeepEveryPromise(t *testing.T) {
	database, url := startPostgres(t)
	p := startProxy(t, database.Addr)
	cluster := startCluster(t, 3, strings.Replace(url, database.Addr, p.listener.Addr().String(), 1), process.Config{})

	rounds, crashes := 0, 0
	requireNone(t, runWithFaults(t, cluster, *kills, func(c caller) {
		for _, moment := range []cut{beforeCommit, lateCommit, afterCommit} {
			p.cutNextCommit(t, moment)
		}
		c.waitForSomeWork()
		if rounds++; rounds%10 != 1 {
			p.cutAll()
			return
		}
		crashes++
		require.NoError(t, database.Crash())
		require.NoError(t, database.Up())
	}))
	t.Logf("%d cuts at each of three moments of a COMMIT, %d of all connections, and %d crashes of the database",
		rounds, rounds-crashes, crashes)
	cluster.requireMerges()
}
