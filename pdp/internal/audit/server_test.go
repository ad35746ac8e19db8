package audit_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/assent-pdp/assent/pdp/internal/audit"
	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/internal/ledger"
	"github.com/assent-pdp/assent/pdp/internal/ledger/backup"
	"github.com/assent-pdp/assent/pdp/internal/ledger/sqlstore"
	"github.com/assent-pdp/assent/pdp/internal/rootkey"
	"github.com/assent-pdp/assent/pdp/internal/server"
)

func (g *fixture) stored(index int64) ledger.Entry {
	entry, err := g.Ledger.Entry(g.t.Context(), index)
	require.NoError(g.t, err)
	return entry
}

// alterAndRehash changes a stored payload, its hash, and that many more of the row's hashes.
func (g *fixture) alterAndRehash(index int64, more int) {
	e := g.stored(index)
	payload := otherAmount(e.Payload)
	hash := sha256.Sum256(payload)
	leaf := ledger.LeafHash(index, e.Time, hash)
	copy(e.Hashes, slices.Concat(hash[:], leaf[:])[:(1+more)*sha256.Size])
	g.tamper("UPDATE log SET payload = ?, hashes = ? WHERE idx = ?", payload, e.Hashes, index)
}

// rewrite keeps the first entries, changed, and makes all hashes and the head fit, so that the server signs them.
func (g *fixture) rewrite(size int64, change func(*ledger.Entry)) {
	head, err := g.Ledger.Head(g.t.Context())
	require.NoError(g.t, err)
	head = proto.CloneOf(head)
	head.Size, head.Frontier, head.Commits = size, nil, head.GetCommits()+1
	for index := range size {
		e := g.stored(index)
		change(&e)
		e.Hashes, head.Frontier = ledger.Grow(head.GetFrontier(), index, e.Time, sha256.Sum256(e.Payload))
		g.tamper("UPDATE log SET time = ?, payload = ?, hashes = ? WHERE idx = ?", e.Time, e.Payload, e.Hashes, index)
	}
	g.tamper("DELETE FROM log WHERE idx >= ?", size)

	store, err := sqlstore.Open(g.t.Context(), g.Config.DataDir, "")
	require.NoError(g.t, err)
	defer store.Close()
	record, err := proto.Marshal(head)
	require.NoError(g.t, err)
	_, _, err = store.Writer().Begin(g.t.Context())
	require.NoError(g.t, err)
	require.NoError(g.t, store.Writer().Commit(g.t.Context(), record, false))
}

func TestVerify_DatabaseTampered_NamesThePlace_InItsExportToo(t *testing.T) {
	sql := func(statement string) func(*fixture) { return func(g *fixture) { g.tamper(statement) } }
	const row = "time, news, trace_before, hashes, payload"
	for name, c := range map[string]struct {
		tamper func(*fixture)
		kind   audit.Kind
		index  int64
	}{
		"payload altered": {func(g *fixture) {
			g.tamper("UPDATE log SET payload = ? WHERE idx = 9", otherAmount(g.stored(9).Payload))
		}, audit.Altered, 9},
		"payload made unreadable":      {sql("UPDATE log SET payload = x'ff' WHERE idx = 9"), audit.Altered, 9},
		"payload altered and rehashed": {func(g *fixture) { g.alterAndRehash(10, 0) }, audit.Altered, 10},
		"the same, with its leaf":      {func(g *fixture) { g.alterAndRehash(11, 1) }, audit.Altered, 11},
		"the same, last":               {func(g *fixture) { g.alterAndRehash(19, 1) }, audit.Altered, 19},
		"time altered":                 {sql("UPDATE log SET time = time + 1 WHERE idx = 9"), audit.Altered, 9},
		"removed":                      {sql("DELETE FROM log WHERE idx = 9"), audit.Missing, 9},
		"the end removed":              {sql("DELETE FROM log WHERE idx >= 17"), audit.CutOff, 17},
		"reordered": {sql("UPDATE log SET idx = -idx WHERE idx IN (8, 12); " +
			"UPDATE log SET idx = 20 + idx WHERE idx < 0"), audit.Altered, 8},
		"duplicated": {sql("UPDATE log SET (" + row + ") = (SELECT " + row +
			" FROM log WHERE idx = 11) WHERE idx = 12"), audit.Altered, 12},
		"erased with no prune": {sql("UPDATE log SET payload = NULL WHERE idx = 9"), audit.Erased, 9},
		"erased past a prune": {func(g *fixture) {
			g.pruneAll()
			g.decide(5)
			g.tamper("UPDATE log SET payload = NULL WHERE idx = 23")
		}, audit.Erased, 23},
		"the prune's own entry erased": {func(g *fixture) {
			g.pruneAll()
			g.tamper("UPDATE log SET payload = NULL")
		}, audit.Erased, 0},
		"signed with time running backwards": {func(g *fixture) {
			g.rewrite(20, func(e *ledger.Entry) { e.Time -= e.Index / 13 })
		}, audit.TimeBackwards, 13},
		"cut back behind a checkpoint": {func(g *fixture) {
			g.options.Earlier = g.checkpoint().GetCheckpoint()
			g.rewrite(15, func(*ledger.Entry) {})
		}, audit.CutBack, 15},
		"rewritten behind a checkpoint": {func(g *fixture) {
			g.options.Earlier = g.checkpoint().GetCheckpoint()
			g.decide(3)
			g.rewrite(23, func(e *ledger.Entry) { e.Payload = otherAmount(e.Payload) })
		}, audit.Rewritten, 19},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := start(t, 20)
			c.tamper(g)
			faulty(t, c.kind, c.index, g.verifyBoth()...)
		})
	}
}

func TestVerifyServer_RowAppended_IsNamed(t *testing.T) {
	g := start(t, 20)
	g.tamper("INSERT INTO log SELECT 20, time, news, trace_before, hashes, payload FROM log WHERE idx = 19")
	faulty(t, audit.Appended, 20, g.verifyBoth()[0])
}

func TestVerify_WholeRowRehashed_NamesTheSmallestRangeThatHoldsIt(t *testing.T) {
	g := start(t, 20)
	g.alterAndRehash(12, 1)
	for _, report := range g.verifyBoth() {
		faulty(t, audit.Altered, 13, report)
		assert.Contains(t, report.Fault.Message, "from 12 on")
	}
}

func TestVerify_ManyPages_PlacesAFaultInAMiddleOne_AndExportsPastIt(t *testing.T) {
	g := start(t, 4200)
	g.alterAndRehash(2060, 0)
	faulty(t, audit.Altered, 2060, g.verifyBoth()...)
	assert.Len(t, g.export(), 4201)
}

func TestVerify_PrunedTwice_StillExtendsAnEarlierCheckpoint(t *testing.T) {
	g := start(t, 20)
	g.options.Earlier = g.checkpoint().GetCheckpoint()
	g.pruneAll()
	g.decide(4)
	g.pruneAll()
	for _, report := range g.verifyBoth() {
		sound(t, report)
		assert.Equal(t, []int64{25, 26, 20}, []int64{report.Erased, report.Checkpoint.Size, report.Earlier.Size})
	}
}

func TestExport_PruneBeginsMeanwhile_ReadsOnToItsEntry(t *testing.T) {
	g := start(t, 2100)
	var out strings.Builder
	report, err := audit.Export(t.Context(), g.auditor, &out, func(done, _ int64) {
		if done == 1 {
			g.pruneAll()
		}
	})
	require.NoError(t, err)
	sound(t, report, g.verifyExport([]string{out.String()}))
	assert.Positive(t, report.Erased)
	assert.EqualValues(t, 2101, report.Checkpoint.Size)
}

// restoredFrom gives a server on a new backup's restore, once meanwhile has run on the original.
func (g *fixture) restoredFrom(meanwhile func()) *fixture {
	file, dir, silent := filepath.Join(g.t.TempDir(), "backup.db"), g.t.TempDir(), func(int64, int64) {}
	_, err := backup.Save(g.t.Context(), backup.Place{DataDir: g.Config.DataDir}, file, silent)
	require.NoError(g.t, err)
	meanwhile()
	for _, name := range []string{rootkey.FileName, identity.FileName} {
		require.NoError(g.t, os.Link(filepath.Join(g.Config.DataDir, name), filepath.Join(dir, name)))
	}
	_, err = backup.Restore(g.t.Context(), file, backup.Place{DataDir: dir}, silent)
	require.NoError(g.t, err)
	return connect(g.t, g.Another(func(c *server.Config) { c.DataDir = dir }))
}

func TestVerify_Restored_KeepsCheckpointsFromBeforeTheBackupOnly(t *testing.T) {
	g := start(t, 20)
	before := g.checkpoint().GetCheckpoint()
	restored := g.restoredFrom(func() { g.decide(5) })
	after := g.checkpoint().GetCheckpoint()

	for _, grown := range []int{0, 10} {
		restored.decide(grown)
		restored.options.Earlier = before
		sound(t, restored.verifyBoth()...)
		restored.options.Earlier = after
		reports := restored.verifyBoth()
		faulty(t, audit.Forgotten, 20, reports...)
		assert.Contains(t, reports[0].Fault.Message,
			"entries 20 to 24 of the earlier checkpoint were forgotten by the restore")
	}

	again := restored.restoredFrom(func() {})
	again.Advance(time.Hour) // a restore goes by the real clock
	again.pruneAll()
	again.options.Earlier = before
	sound(t, again.verifyBoth()...)
	again.options.Earlier = after
	faulty(t, audit.Forgotten, 25, again.verifyBoth()...)
}

func TestVerify_CheckpointOfAnotherLogWithTheSameKey_DoesNotPass(t *testing.T) {
	g := start(t, 10)
	var err error
	g.options.Earlier, err = g.Key.SignNote(fmt.Sprintf("%s/other\n0\n%s\n", g.Key.Name(), ledger.Root(nil)))
	require.NoError(t, err)
	faulty(t, audit.OtherLog, 0, g.verifyBoth()...)
}
