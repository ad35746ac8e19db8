package fault

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	ledgerv1 "github.com/assent-pdp/assent/gen/assent/ledger/v1"
	"github.com/assent-pdp/assent/pdp/pdptest"
	"github.com/assent-pdp/assent/test/process"
)

// soakKills is enough work for the journal to have gone round several times.
const soakKills = 1000

func TestSQLite_KilledAtRandom_KeepsEveryPromise(t *testing.T) {
	cluster := startCluster(t, 1, process.Config{})
	requireNone(t, endure(t, cluster, *kills, nil))

	only := cluster.replicas[0]
	require.NoError(t, only.Terminate())
	journal := readJournal(t, only.DataDir)
	t.Logf("the journal has had %d records, and %d are folded", journal.GetNext(), journal.GetFolded())
	if *kills >= soakKills {
		require.Greater(t, journal.GetFolded(), journal.GetNext()/2, "a soak must kill the server while it folds its journal")
	}
}

func readJournal(t *testing.T, dataDir string) *ledgerv1.Journal {
	store, err := pdptest.OpenBareSQLite(t.Context(), filepath.Join(dataDir, pdptest.LedgerFile))
	require.NoError(t, err)
	defer store.Close()
	head, _, err := store.Head(t.Context())
	require.NoError(t, err)
	journal := &ledgerv1.Journal{}
	require.NoError(t, proto.Unmarshal(head, journal))
	return journal
}
