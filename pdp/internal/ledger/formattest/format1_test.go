package formattest

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	ledgerv2 "github.com/assent-pdp/assent/gen/assent/ledger/v2"
	"github.com/assent-pdp/assent/pdp/internal/audit"
	"github.com/assent-pdp/assent/pdp/internal/ledger/backup"
	"github.com/assent-pdp/assent/pdp/internal/ledger/format1"
	"github.com/assent-pdp/assent/pdp/internal/ledger/sqlstore"
)

const format1Folder = "testdata/1"

func TestSave_Format1_IsASealedCopyInFormat1_AndWritesNothingToTheLedger(t *testing.T) {
	place := unpack(t, format1Folder)
	file := filepath.Join(place.DataDir, sqlstore.LedgerFile)
	before := read(t, file)
	saved := readFormat1(t, save(t, place))
	assert.True(t, slices.Equal(before, read(t, file)), "the ledger's file is as it was")

	original, head := readFormat1(t, file), &ledgerv2.Head{}
	assert.Equal(t, original.entries, saved.entries)
	assert.Equal(t, original.rows, saved.rows)
	require.NoError(t, proto.Unmarshal(original.head, head))
	head.Seal = ledgerv2.Seal_SEAL_BACKUP
	sealed, err := proto.Marshal(head)
	require.NoError(t, err)
	assert.Equal(t, sealed, saved.head)
}

func TestFormat1_DamagedEntry_IsNeitherBackedUpNorMigrated(t *testing.T) {
	place, dir := unpack(t, format1Folder), t.TempDir()
	execSQLite(t, place, "DROP TRIGGER log_refuses_update; UPDATE log SET time = time + 1 WHERE idx = 12")

	_, err := backup.Save(t.Context(), place, filepath.Join(dir, "backup.db"), silent)
	require.ErrorContains(t, err, "damaged at entry 12")
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, left)
	_, err = backup.Migrate(t.Context(), place, silent)
	require.ErrorContains(t, err, "do not give its root")
	assert.EqualValues(t, 1, formatOf(t, place))
}

func TestFormat1_OnlyMigrateMigrates_AndLetsTheFileShrink(t *testing.T) {
	ctx, place := t.Context(), unpack(t, format1Folder)
	_, checkErr := backup.Check(ctx, place, silent)
	_, rebuildErr := backup.Rebuild(ctx, place, silent, silent)
	_, acceptErr := backup.AcceptLoss(ctx, place)
	_, abortErr := backup.AbortMove(ctx, place.DataDir)
	for _, err := range []error{checkErr, rebuildErr, acceptErr, abortErr} {
		require.ErrorContains(t, err, "assent ledger migrate")
	}

	for _, previous := range []int64{1, sqlstore.Format} {
		migrated, err := backup.Migrate(ctx, place, silent)
		require.NoError(t, err)
		assert.Equal(t, []int64{previous, sqlstore.Format}, []int64{migrated.PreviousFormat, migrated.Format})
	}
	var mode int
	require.NoError(t, openSQLite(t, place).QueryRow("PRAGMA auto_vacuum").Scan(&mode))
	assert.Equal(t, 2, mode, "incremental")
}

func TestRestore_BackupOfFormat1_ReportsItsOwnTree_AndKeepsUsedIDs(t *testing.T) {
	place := unpack(t, format1Folder)
	file := save(t, place)
	require.NoError(t, os.Remove(filepath.Join(place.DataDir, sqlstore.LedgerFile)))
	var shown []int64
	restored, err := backup.Restore(t.Context(), file, place, func(done, _ int64) { shown = append(shown, done) })
	require.NoError(t, err)
	assert.Equal(t, backup.Voided{VoidedPending: 1, VoidedApprovals: 1}, restored.Voided)
	assert.IsNonDecreasing(t, shown)
	assert.Contains(t, shown, restored.Backup.Size/2, "the migration is the first half")
	assert.Contains(t, shown, restored.Backup.Size)

	f := serve(t, place, began.Add(25*time.Hour+2*time.Minute))
	report := f.verifyLog(string(read(t, filepath.Join(format1Folder, checkpointFile))))
	require.Nil(t, report.Fault)
	assert.Equal(t, *report.Earlier, restored.Backup.Checkpoint)
	assert.Equal(t, "already_used", code(f.attempt("used", 1, "new")))
	assert.Equal(t, "over_threshold", code(f.verify("approved", 240)))

	// The migration's own entries stand where this checkpoint's last one did.
	later := restored.Backup.Checkpoint
	signed, err := f.Key.SignNote(fmt.Sprintf("%s\n%d\n%s\n", later.Origin, later.Size+1, later.Root))
	require.NoError(t, err)
	fault := f.verifyLog(signed).Fault
	require.NotNil(t, fault)
	assert.Equal(t, audit.Forgotten, fault.Kind)
	assert.Equal(t, restored.Backup.Size, fault.Index)
}

func save(t *testing.T, place backup.Place) (file string) {
	file = filepath.Join(t.TempDir(), "backup.db")
	_, err := backup.Save(t.Context(), place, file, silent)
	require.NoError(t, err)
	return file
}

func formatOf(t *testing.T, place backup.Place) int64 {
	store, err := sqlstore.OpenAsIs(t.Context(), place.DataDir, place.Database)
	require.NoError(t, err)
	defer store.Close()
	return store.Format()
}

func openSQLite(t *testing.T, place backup.Place) *sql.DB {
	db, err := sql.Open("sqlite", filepath.Join(place.DataDir, sqlstore.LedgerFile))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	return db
}

func execSQLite(t *testing.T, place backup.Place, statements string) {
	_, err := openSQLite(t, place).Exec(statements)
	require.NoError(t, err)
}

// format1Content is all that a ledger of format 1 holds, with its journal applied.
type format1Content struct {
	head    []byte
	entries []format1.Entry
	rows    map[format1.Table]map[string][]byte
}

func readFormat1(t *testing.T, file string) format1Content {
	ctx, content := t.Context(), format1Content{rows: map[format1.Table]map[string][]byte{}}
	store, err := sqlstore.OpenSQLite(ctx, file)
	require.NoError(t, err)
	defer store.Close()
	require.EqualValues(t, 1, store.Format())
	require.NoError(t, store.ReadFormat1(ctx, func(old *format1.Ledger) (err error) {
		for _, table := range format1.Tables {
			content.rows[table] = map[string][]byte{}
			require.NoError(t, old.Each(ctx, table, func(row format1.Row) error {
				content.rows[table][row.Key] = row.Record
				return nil
			}))
			require.NotEmpty(t, content.rows[table], table)
		}
		content.head = old.EncodedHead
		content.entries, err = old.Entries(ctx, 0) // they are few enough for one read
		return err
	}))
	return content
}
