package backup_test

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	ledgerv2 "github.com/assent-pdp/assent/gen/assent/ledger/v2"
	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/ledger"
	"github.com/assent-pdp/assent/pdp/internal/ledger/backup"
	"github.com/assent-pdp/assent/pdp/internal/ledger/sqlstore"
	"github.com/assent-pdp/assent/pdp/internal/rootkey"
	"github.com/assent-pdp/assent/pdp/internal/server"
	"github.com/assent-pdp/assent/pdp/pdptest"
)

func silent(int64, int64) {}

func openStore(t *testing.T, dataDir string) *sqlstore.Store {
	store, err := sqlstore.OpenAsIs(t.Context(), dataDir, "")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, store.Close()) })
	return store
}

func verify(t *testing.T, s *pdptest.Server, request string) (code string) {
	resp, err := s.Runner("runner").Verify(t.Context(), &assentv1.VerifyRequest{Call: pdptest.Refund(request, 1)})
	require.NoError(t, err)
	return resp.GetReasons()[0].GetCode()
}

func TestMove_UnderLoad_CopyHasEveryAnsweredCheck(t *testing.T) {
	s, copyDir := pdptest.Start(t), t.TempDir()
	runner := s.Runner("runner")
	var (
		answered      sync.Map
		busy, stopped sync.WaitGroup
	)
	for worker := range 8 {
		busy.Add(1)
		stopped.Go(func() {
			for i := 0; ; i++ {
				id := fmt.Sprint(worker, "-", i)
				_, err := runner.Check(t.Context(), &assentv1.CheckRequest{Call: pdptest.Refund(id, 1)})
				if i == 0 {
					assert.NoError(t, err)
					busy.Done()
				}
				if err != nil {
					return
				}
				answered.Store(id, true)
			}
		})
	}
	busy.Wait()
	_, err := ledger.Move(t.Context(), openStore(t, s.Config.DataDir), openStore(t, copyDir), silent)
	require.NoError(t, err)
	stopped.Wait()

	require.NoError(t,
		os.Link(filepath.Join(s.Config.DataDir, rootkey.FileName), filepath.Join(copyDir, rootkey.FileName)))
	auditor := pdptest.Start(t, func(c *server.Config) { c.DataDir = copyDir }).Auditor()
	for page := (&assentv1.ListEventsResponse{More: true}); page.GetMore(); {
		page, err = auditor.ListEvents(t.Context(), &assentv1.ListEventsRequest{StartIndex: page.GetNextIndex()})
		require.NoError(t, err)
		for _, event := range page.GetEvents() {
			answered.Delete(event.GetRequestId())
		}
	}
	for id := range answered.Range {
		t.Errorf("check %s was answered, and is not in the copy", id)
	}
}

// killedMove ends a move in the middle of its copy, as a kill would: with no undoing.
func killedMove(t *testing.T, dataDir string) {
	from, to := openStore(t, dataDir), openStore(t, t.TempDir())
	var move sync.WaitGroup
	move.Go(func() { _, _ = ledger.Move(t.Context(), from, to, func(int64, int64) { runtime.Goexit() }) })
	move.Wait()
}

func TestAbortMove_AfterAKill_GivesTheLedgerBack(t *testing.T) {
	s := pdptest.Start(t)
	require.Equal(t, "allowed", verify(t, s, "used"))
	require.NoError(t, s.Close())
	_, err := backup.AbortMove(t.Context(), s.Config.DataDir)
	require.ErrorContains(t, err, "nothing to abort")

	killedMove(t, s.Config.DataDir)
	_, err = server.Start(t.Context(), s.Config)
	require.ErrorContains(t, err, "assent ledger copy --abort")
	_, err = backup.AbortMove(t.Context(), s.Config.DataDir)
	require.NoError(t, err)
	s.Restart()
	assert.Equal(t, "already_used", verify(t, s, "used"))
}

func TestAbortMove_NeverLeavesTwoLedgersToServe(t *testing.T) {
	s := pdptest.Start(t)
	require.NoError(t, s.Close())
	ctx, dir := t.Context(), s.Config.DataDir
	from, overtaken := openStore(t, dir), openStore(t, t.TempDir())

	_, err := ledger.Move(ctx, from, overtaken, func(int64, int64) {
		_, err := backup.AbortMove(ctx, dir)
		require.NoError(t, err)
	})
	require.ErrorContains(t, err, "aborted")
	_, err = ledger.Move(ctx, from, overtaken, silent)
	require.ErrorContains(t, err, "holds a ledger already")
	head, err := ledger.ReadHead(ctx, overtaken)
	require.NoError(t, err)
	assert.Equal(t, ledgerv2.Seal_SEAL_ARRIVING, head.GetSeal())

	_, err = ledger.Move(ctx, from, openStore(t, t.TempDir()), silent)
	require.NoError(t, err)
	_, err = backup.AbortMove(ctx, dir)
	require.ErrorContains(t, err, "too late")
}

func TestSave_FileWithNoLedger_GainsNoTables(t *testing.T) {
	place := backup.Place{DataDir: t.TempDir()}
	db, err := sql.Open("sqlite", filepath.Join(place.DataDir, sqlstore.LedgerFile))
	require.NoError(t, err)
	defer db.Close()
	_, err = db.Exec("CREATE TABLE other (n)")
	require.NoError(t, err)

	_, err = backup.Save(t.Context(), place, filepath.Join(t.TempDir(), "backup.db"), silent)
	require.ErrorContains(t, err, "there is no ledger at")
	var tables int
	require.NoError(t, db.QueryRow("SELECT count(*) FROM sqlite_schema").Scan(&tables))
	assert.Equal(t, 1, tables)
}
