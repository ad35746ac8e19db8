// Package storetest is the suite that every ledger.Store passes, alone and beneath a real ledger.
package storetest

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/internal/ledger"
)

// Database is one new, empty database.
type Database struct {
	// Open connects to it, as a server that starts does.
	Open func() (ledger.Store, error)
	// Exec runs SQL on it, as an operator with a shell could.
	Exec func(sql string) error
}

func (db Database) store(t *testing.T) ledger.Store {
	store, err := db.Open()
	require.NoError(t, err)
	t.Cleanup(func() { _ = store.Close() })
	return store
}

// Run runs the suite, with a new database for each case.
func Run(t *testing.T, newDatabase func(*testing.T) Database) {
	for name, test := range map[string]func(*testing.T, Database){
		"Rows_AnyBytes_KeepTheirOrder":                rowsKeepTheirOrder,
		"Writes_UntilCommit_AreTheWritersAlone":       writesAreIsolated,
		"Write_Fails_LeavesNothingBehind":             failedWriteLeavesNothing,
		"Log_UpdateOrDelete_IsRefused":                logRefusesChanges,
		"Open_NewerFormat_IsRefusedByName":            newerFormatIsRefused,
		"Open_ManyAtOnce_MigratesOnce":                manyOpenAtOnce,
		"Ledger_TwoWritersAndReaders_OneWholeTree":    twoWritersOneTree,
		"Ledger_CommandsThatWait_ShareACommit":        waitingCommandsShareACommit,
		"Ledger_DeferredEntries_AreAllLoggedByClose":  deferredEntriesAreLogged,
		"Ledger_OneBadCommand_FailsAlone":             badCommandFailsAlone,
		"Ledger_CommitInDoubt_LogsPendingEntriesOnce": commitInDoubt,
		"Ledger_StoreStalls_IsUnavailableThenHeals":   stalledStore,
		"Ledger_QueueIsFull_KeepsRoomForEndings":      fullQueue,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newDatabase(t))
		})
	}
}

func commit(t *testing.T, w ledger.Writer, write func()) {
	t.Helper()
	_, _, err := w.Begin(t.Context())
	require.NoError(t, err)
	write()
	require.NoError(t, w.Commit(t.Context(), []byte("head"), true))
}

func rowsKeepTheirOrder(t *testing.T, db Database) {
	store, ctx := db.store(t), t.Context()
	records := map[string][]byte{"": {1}, "\x00": {}, "\x00\x00": {0}, "A": {0xff}, "a": {2}, "é": {3}, "\xff\xfe": {4}}
	for i := range 200 {
		records[fmt.Sprint("key", i)] = fmt.Append(nil, i)
	}
	var rows []ledger.Row
	keys := slices.Sorted(maps.Keys(records))
	for _, key := range keys {
		rows = append(rows, ledger.Row{Key: key, Record: records[key]})
	}
	for _, table := range ledger.Tables {
		commit(t, store.Writer(), func() {
			require.NoError(t, store.Writer().
				Put(ctx, table, []ledger.Row{{Key: "a", Record: []byte("old")}, {Key: "gone",
					Record: []byte("old")}}))
			require.NoError(t, store.Writer().Put(ctx, table, append(slices.Clone(rows), ledger.Row{Key: "gone"})))
		})
		got, err := store.Get(ctx, table, append(keys, "gone", "never"))
		require.NoError(t, err)
		assert.ElementsMatch(t, rows, got)
		got, err = store.Scan(ctx, table, "", "\xff\xff", 1000)
		require.NoError(t, err)
		assert.Equal(t, rows, got)
		got, err = store.Scan(ctx, table, "\x00", "a", 2)
		require.NoError(t, err)
		assert.Equal(t, rows[1:3], got)
	}
}

func count(t *testing.T, r ledger.Reader) int {
	t.Helper()
	rows, err := r.Scan(t.Context(), ledger.Notes, "", "\xff", 1000)
	require.NoError(t, err)
	return len(rows)
}

var oneRow = []ledger.Row{{Key: "k", Record: []byte("v")}}

func writesAreIsolated(t *testing.T, db Database) {
	store := db.store(t)
	w := store.Writer()
	_, _, err := w.Begin(t.Context())
	require.NoError(t, err)
	require.NoError(t, w.Put(t.Context(), ledger.Notes, oneRow))
	assert.Equal(t, 1, count(t, w))
	assert.Equal(t, 0, count(t, store))
	w.Rollback()
	assert.Equal(t, 0, count(t, w))

	commit(t, w, func() { require.NoError(t, w.Put(t.Context(), ledger.Notes, oneRow)) })
	require.NoError(t, store.Close())
	store = db.store(t)
	head, _, err := store.Head(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "head", string(head))
	assert.Equal(t, 1, count(t, store))
}

var firstEntry = []ledger.Entry{
	{Index: 0, Time: 7, Notable: true, Hashes: []byte("hashes"), Payload: []byte("flush\x00load")},
}

func failedWriteLeavesNothing(t *testing.T, db Database) {
	store, ctx := db.store(t), t.Context()
	w := store.Writer()
	commit(t, w, func() { require.NoError(t, w.Append(ctx, firstEntry)) })

	_, _, err := w.Begin(ctx)
	require.NoError(t, err)
	require.NoError(t, w.Put(ctx, ledger.Notes, oneRow))
	require.Error(t, w.Append(ctx, firstEntry), "an index is taken once")
	require.Error(t, w.Put(ctx, ledger.Notes, oneRow), "nothing goes on outside the transaction")
	w.Rollback()
	assert.Equal(t, 0, count(t, store))
	commit(t, w, func() {})
}

func logRefusesChanges(t *testing.T, db Database) {
	store := db.store(t)
	commit(t, store.Writer(), func() { require.NoError(t, store.Writer().Append(t.Context(), firstEntry)) })
	for _, sql := range []string{
		"UPDATE log SET time = 8", "UPDATE log SET payload = hashes", "UPDATE log SET payload = NULL",
		"DELETE FROM log",
	} {
		assert.ErrorContains(t, db.Exec(sql), "the log is append-only", sql)
	}
	assert.Equal(t, firstEntry, entries(t, store))

	require.NoError(t, db.Exec("UPDATE head SET erasable_before = 1"))
	assert.ErrorContains(t, db.Exec("UPDATE log SET payload = NULL, time = 8"), "the log is append-only")
	require.NoError(t, db.Exec("UPDATE log SET payload = NULL"))
	assert.Nil(t, entries(t, store)[0].Payload)
}

func entries(t *testing.T, r ledger.Reader) (all []ledger.Entry) {
	t.Helper()
	require.NoError(t, r.Entries(t.Context(), ledger.Span{To: 1 << 30, Limit: 1 << 30},
		func(e ledger.Entry) bool { all = append(all, e); return true }))
	return all
}

func newerFormatIsRefused(t *testing.T, db Database) {
	require.NoError(t, db.store(t).Close())
	require.NoError(t, db.Exec("INSERT INTO migrations (version_id, is_applied) VALUES (999, true)"))
	_, err := db.Open()
	assert.ErrorContains(t, err, "format 999, from a newer release")
}

func manyOpenAtOnce(t *testing.T, db Database) {
	errs := make(chan error)
	for range 4 {
		go func() {
			store, err := db.Open()
			if err == nil {
				err = store.Close()
			}
			errs <- err
		}()
	}
	for range 4 {
		assert.NoError(t, <-errs)
	}
}
