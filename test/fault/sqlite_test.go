package fault

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/pdptest"
	"github.com/assent-pdp/assent/test/process"
)

// soakKills is enough work for the journal to be folded several times.
const soakKills = 1000

func TestSQLite_KilledAtRandom_KeepsEveryPromise(t *testing.T) {
	cluster := startCluster(t, 1, process.Config{})
	requireNone(t, runWithFaults(t, cluster, *kills, nil))

	only := cluster.replicas[0]
	require.NoError(t, only.Terminate())
	journal := pdptest.ReadJournal(t, only.DataDir)
	t.Logf("the journal has had %d records, and %d are folded", journal.GetNext(), journal.GetFolded())
	if *kills >= soakKills {
		require.Greater(t, journal.GetFolded(), journal.GetNext()/2,
			"a soak must kill the server while it folds its journal")
	}
}
