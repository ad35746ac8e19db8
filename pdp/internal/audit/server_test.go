package audit_test

import (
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

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/audit"
	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/internal/ledger"
	"github.com/assent-pdp/assent/pdp/internal/ledger/backup"
	"github.com/assent-pdp/assent/pdp/internal/rootkey"
	"github.com/assent-pdp/assent/pdp/internal/server"
)

func TestVerify_ServerLies_NamesThePlace_InItsExportToo(t *testing.T) {
	lie := func(change func(*liar)) func(*fixture) { return func(g *fixture) { change(g.lie()) } }
	for name, c := range map[string]struct {
		tamper func(*fixture)
		kind   audit.Kind
		index  int64
	}{
		"payload altered": {
			lie(func(l *liar) { l.entries[9].Payload = otherAmount(l.entries[9].GetPayload()) }), audit.Altered, 9,
		},
		"payload made unreadable":      {lie(func(l *liar) { l.entries[9].Payload = []byte{0xff} }), audit.Altered, 9},
		"payload altered and rehashed": {lie(func(l *liar) { l.alter(10) }), audit.Altered, 10},
		"the same, with its leaf":      {lie(func(l *liar) { l.alterWithLeaf(11) }), audit.Altered, 11},
		"the same, last":               {lie(func(l *liar) { l.alterWithLeaf(19) }), audit.Altered, 19},
		"time altered":                 {lie(func(l *liar) { l.entries[9].TimeMicros++ }), audit.Altered, 9},
		"removed": {
			lie(func(l *liar) { l.entries = slices.Delete(l.entries, 9, 10) }), audit.Missing, 9,
		},
		"the end removed": {lie(func(l *liar) { l.entries = l.entries[:17] }), audit.CutOff, 17},
		"reordered": {lie(func(l *liar) {
			l.entries[8], l.entries[12] = l.entries[12], l.entries[8]
			l.entries[8].Index, l.entries[12].Index = 8, 12
		}), audit.Altered, 8},
		"duplicated": {lie(func(l *liar) {
			l.entries[12] = proto.CloneOf(l.entries[11])
			l.entries[12].Index = 12
		}), audit.Altered, 12},
		"erased with no prune": {lie(func(l *liar) { l.entries[9].Payload = nil }), audit.Erased, 9},
		"erased past a prune": {func(g *fixture) {
			g.pruneAll()
			g.decide(5)
			g.lie().entries[23].Payload = nil
		}, audit.Erased, 23},
		"the prune's own entry erased": {func(g *fixture) {
			g.pruneAll()
			g.lie().entries[20].Payload = nil
		}, audit.Erased, 0},
		"signed with time running backwards": {lie(func(l *liar) {
			l.rewrite(20, func(e *assentv1.LogEntry) { e.TimeMicros -= e.GetIndex() / 13 })
		}), audit.TimeBackwards, 13},
		"cut back behind a checkpoint": {func(g *fixture) {
			g.options.Earlier = g.checkpoint().GetCheckpoint()
			g.lie().rewrite(15, func(*assentv1.LogEntry) {})
		}, audit.CutBack, 15},
		"rewritten behind a checkpoint": {func(g *fixture) {
			g.options.Earlier = g.checkpoint().GetCheckpoint()
			g.decide(3)
			g.lie().rewrite(23, func(e *assentv1.LogEntry) { e.Payload = otherAmount(e.GetPayload()) })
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

func TestVerifyServer_EntryAppended_IsNamed(t *testing.T) {
	g := start(t, 20)
	l := g.lie()
	l.entries = append(l.entries, proto.CloneOf(l.entries[19]))
	l.entries[20].Index = 20
	faulty(t, audit.Appended, 20, g.verifyBoth()[0])
}

func TestVerify_LeafRehashed_NamesTheSmallestRangeThatHoldsIt(t *testing.T) {
	g := start(t, 20)
	g.lie().alterWithLeaf(12)
	for _, report := range g.verifyBoth() {
		faulty(t, audit.Altered, 13, report)
		assert.Contains(t, report.Fault.Message, "from 12 on")
	}
}

func TestVerify_ManyPages_PlacesAFaultInAMiddleOne_AndExportsPastIt(t *testing.T) {
	g := start(t, 4200)
	sound(t, g.verifyBoth()...)
	g.lie().alter(2060)
	faulty(t, audit.Altered, 2060, g.verifyBoth()...)
	assert.Len(t, g.export(), 4202, "the checkpoint, the entries, and the entry about the first export")
}

func TestVerify_ClockSetBack_StillVerifies(t *testing.T) {
	g := start(t, 20)
	g.Advance(-time.Hour)
	g.decide(2)
	assert.Contains(t, g.export()[21], "clock_jumped")
	sound(t, g.verifyBoth()...)
	g.Advance(2 * time.Hour)
	g.pruneAll()
	sound(t, g.verifyBoth()...)
}

func TestVerify_PrunedTwice_StillExtendsAnEarlierCheckpoint(t *testing.T) {
	g := start(t, 20)
	g.options.Earlier = g.checkpoint().GetCheckpoint()
	g.pruneAll()
	g.decide(4)
	g.pruneAll()
	g.export() // which is logged, once
	for _, report := range g.verifyBoth() {
		sound(t, report)
		assert.Equal(t, []int64{26, 29, 20}, []int64{report.Erased, report.Checkpoint.Size, report.Earlier.Size})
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
	assert.EqualValues(t, 2103, report.Checkpoint.Size)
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
