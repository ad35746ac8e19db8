package formattest

import (
	"bytes"
	"compress/gzip"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/timestamppb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/ledger"
	"github.com/assent-pdp/assent/pdp/internal/ledger/backup"
	"github.com/assent-pdp/assent/pdp/internal/ledger/journal"
	"github.com/assent-pdp/assent/pdp/internal/ledger/sqlstore"
	"github.com/assent-pdp/assent/pdp/internal/rootkey"
	"github.com/assent-pdp/assent/pdp/pdptest"
)

// write makes a ledger of the present format, and gives that format's number and the folder's files.
func write(t *testing.T) (format string, files map[string][]byte) {
	ctx := t.Context()
	g := serve(t, t.TempDir(), began)
	g.approve(g.verify("erased", 201).GetReview())
	g.verify("erased", 201)
	g.Advance(time.Minute)
	_, err := g.Admin().PruneLog(ctx, &assentv1.PruneLogRequest{Before: timestamppb.New(g.Ledger.Now())})
	require.NoError(t, err)
	g.verify("expired", 202)
	for _, wait := range []time.Duration{23 * time.Hour, 2 * time.Hour} {
		g.Advance(wait)
		require.NoError(t, g.Ledger.Sweep(ctx))
	}
	g.Push(pdptest.Starter(t, "max: 1000", "max: 2000"))
	g.verify("used-before-restore", 30)
	g.verify("voided", 203)

	// A restore writes the tables, and what follows it stays in the journal.
	require.NoError(t, g.Close())
	dir, saved, silent := g.Config.DataDir, filepath.Join(t.TempDir(), "backup.db"), func(int64, int64) {}
	file := filepath.Join(dir, sqlstore.LedgerFile)
	_, err = backup.Save(ctx, backup.Place{DataDir: dir}, saved, silent)
	require.NoError(t, errors.Join(err, os.Remove(file)))
	_, err = backup.Restore(ctx, saved, backup.Place{DataDir: dir}, silent)
	require.NoError(t, err)
	g.Restart()
	require.NoError(t, g.Ledger.Sweep(ctx))

	g.Reviewer("kim")
	_, err = g.Runner("runner").Report(ctx, &assentv1.ReportRequest{PermitId: g.verify("used", 40.5).GetPermit().GetId(), Outcome: assentv1.Outcome_OUTCOME_SUCCEEDED})
	require.NoError(t, err)
	_, err = g.Reviewer("lee").Reject(ctx, &assentv1.RejectRequest{ReviewId: g.verify("rejected", 204).GetReview().GetId(), Rationale: "No."})
	require.NoError(t, err)
	g.verify("pending", 205)
	g.approve(g.verify("approved", 240).GetReview())
	require.NoError(t, g.Ledger.Do(ctx, ledger.Command{Apply: func(tx *ledger.Tx) error {
		tx.Notes.Put("format", wrapperspb.Bytes([]byte("kept")))
		return nil
	}}))
	g.Restart() // so that the last change of principals has been logged
	checkpoint, err := g.Auditor().GetCheckpoint(ctx, &assentv1.GetCheckpointRequest{})
	require.NoError(t, err)
	g.requireEveryKindOfEntry()
	require.NoError(t, g.Close())

	format = requireEveryTable(t, file)
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	_, err = zip.Write(read(t, file))
	require.NoError(t, errors.Join(err, zip.Close()))
	return format, map[string][]byte{
		packedLedger:     packed.Bytes(),
		rootkey.FileName: read(t, filepath.Join(dir, rootkey.FileName)),
		checkpointFile:   []byte(checkpoint.GetCheckpoint()),
	}
}

func (g gate) requireEveryKindOfEntry() {
	kinds := (&assentv1.Event{}).ProtoReflect().Descriptor().Oneofs().ByName("what").Fields()
	logged := kindsOf(g.events())
	for i := range kinds.Len() {
		require.Contains(g.t, logged, string(kinds.Get(i).Name()), "make write log one")
	}
}

func requireEveryTable(t *testing.T, file string) (format string) {
	db, err := sql.Open("sqlite", file)
	require.NoError(t, err)
	defer db.Close()
	for _, table := range append([]ledger.Table{journal.Table}, ledger.Tables...) {
		var rows int
		require.NoError(t, db.QueryRow("SELECT count(*) FROM "+string(table)).Scan(&rows))
		require.Positive(t, rows, "make write put a row in %s", table)
	}
	require.NoError(t, db.QueryRow("SELECT max(version_id) FROM migrations").Scan(&format))
	return format
}
