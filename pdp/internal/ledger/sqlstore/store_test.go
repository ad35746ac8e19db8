package sqlstore_test

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/internal/ledger"
	"github.com/assent-pdp/assent/pdp/internal/ledger/sqlstore"
)

// database is a new, empty database.
type database struct {
	driver, name string
	open         func(ctx context.Context, name string) (*sqlstore.Store, error)
	ownChanges   []string // ways to change the log that only this database has
}

// newDatabase gains PostgreSQL under the build tag "full".
var newDatabase = map[string]func(*testing.T) database{"sqlite": func(t *testing.T) database {
	return database{
		driver: "sqlite", name: filepath.Join(t.TempDir(), "my ledger #1 100%.db"), open: sqlstore.OpenSQLite,
		ownChanges: []string{"REPLACE INTO log VALUES (1, 0, 0, x'')", "REPLACE INTO log VALUES (1, 2, 0, x'')"},
	}
}}

func onEachStore(t *testing.T, test func(*testing.T, database)) {
	for name, create := range newDatabase {
		t.Run(name, func(t *testing.T) { test(t, create(t)) })
	}
}

func (d database) store(t *testing.T) ledger.Store {
	store, err := d.open(t.Context(), d.name)
	require.NoError(t, err)
	t.Cleanup(func() { _ = store.Close() })
	return store
}

// exec runs SQL as an operator with a shell could.
func (d database) exec(text string) error {
	db, err := sql.Open(d.driver, d.name)
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = db.Exec(text)
	return err
}

func begin(t *testing.T, w ledger.Writer, batches ...ledger.Batch) {
	t.Helper()
	_, _, err := w.Begin(t.Context())
	require.NoError(t, err)
	for _, batch := range batches {
		require.NoError(t, w.Write(t.Context(), batch))
	}
}

func commit(t *testing.T, w ledger.Writer, batches ...ledger.Batch) {
	t.Helper()
	begin(t, w, batches...)
	require.NoError(t, w.Commit(t.Context(), []byte("head"), true))
}

func notes(t *testing.T, r ledger.Reader) []ledger.Row {
	t.Helper()
	rows, err := r.Scan(t.Context(), ledger.Notes, "", "\xff", 1000)
	require.NoError(t, err)
	return rows
}

func blocks(t *testing.T, r ledger.Reader) []ledger.Block {
	t.Helper()
	found, err := r.Blocks(t.Context(), ledger.Span{To: 1000})
	require.NoError(t, err)
	return found
}

var (
	oneNote  = ledger.Batch{Table: ledger.Notes, Rows: []ledger.Row{{Key: "k", Value: []byte("v")}}}
	oneBlock = ledger.Batch{Blocks: []ledger.Block{{First: 0, Last: 1, Notable: true, Data: []byte("two\x00entries")}}}
)

func TestScan_KeysOfAnyBytes_KeepTheirOrder(t *testing.T) {
	onEachStore(t, func(t *testing.T, d database) {
		store := d.store(t)
		values := map[string][]byte{"\x00": {1}, "\x00\x00": {0}, "A": {0xff}, "a": {2}, "é": {3}, "\xff\xfe": {4}}
		for i := range 200 {
			values[fmt.Sprint("key", i)] = fmt.Append(nil, i)
		}
		var rows []ledger.Row
		for _, key := range slices.Sorted(maps.Keys(values)) {
			rows = append(rows, ledger.Row{Key: key, Value: values[key]})
		}
		old := []ledger.Row{{Key: "a", Value: []byte("old")}, {Key: "gone", Value: []byte("old")}}
		for _, table := range []ledger.Table{ledger.Pages, ledger.Activity, ledger.Notes} {
			commit(t, store.Writer(), ledger.Batch{Table: table, Rows: old},
				ledger.Batch{Table: table, Rows: append(slices.Clone(rows), ledger.Row{Key: "gone"})})
			got, err := store.Scan(t.Context(), table, "", "\xff\xff", 1000)
			require.NoError(t, err)
			assert.Equal(t, rows, got)
			got, err = store.Scan(t.Context(), table, "\x00\x00", "b", 2)
			require.NoError(t, err)
			assert.Equal(t, rows[1:3], got)
		}
	})
}

func TestWrite_UntilCommit_IsTheWritersAlone(t *testing.T) {
	onEachStore(t, func(t *testing.T, d database) {
		store := d.store(t)
		w := store.Writer()
		begin(t, w, oneNote, oneBlock)
		assert.Equal(t, oneNote.Rows, notes(t, w))
		assert.Empty(t, notes(t, store))
		assert.Empty(t, blocks(t, store))
		w.Rollback()
		assert.Empty(t, notes(t, w))

		commit(t, w, oneNote, oneBlock)
		require.NoError(t, store.Close())
		store = d.store(t)
		head, _, err := store.Head(t.Context())
		require.NoError(t, err)
		assert.Equal(t, "head", string(head))
		assert.Equal(t, oneNote.Rows, notes(t, store))
		assert.Equal(t, oneBlock.Blocks, blocks(t, store))
	})
}

func TestSnapshot_DuringACommit_DoesNotChange(t *testing.T) {
	onEachStore(t, func(t *testing.T, d database) {
		store := d.store(t)
		require.NoError(t, store.Snapshot(t.Context(), func(r ledger.Reader) error {
			assert.Empty(t, blocks(t, r))
			commit(t, store.Writer(), oneNote)
			assert.Empty(t, notes(t, r))
			return nil
		}))
		assert.Len(t, notes(t, store), 1)
	})
}

func TestCommit_AfterAFailedWrite_LeavesNothingBehind(t *testing.T) {
	onEachStore(t, func(t *testing.T, d database) {
		store, ctx := d.store(t), t.Context()
		w := store.Writer()
		commit(t, w, oneBlock)

		begin(t, w, oneNote)
		err := w.Write(ctx, oneBlock)
		_, readErr := w.Blocks(ctx, ledger.Span{To: 1})
		require.Error(t, cmp.Or(err, readErr), "an index is taken once")
		require.Error(t, cmp.Or(w.Write(ctx, oneNote), w.Commit(ctx, []byte("other"), false)),
			"nothing goes on outside the transaction")
		w.Rollback()

		head, _, err := store.Head(ctx)
		require.NoError(t, err)
		assert.Equal(t, "head", string(head))
		assert.Empty(t, notes(t, store))
		commit(t, w, oneNote)
	})
}

func TestLog_ChangedFromAShell_Refuses(t *testing.T) {
	onEachStore(t, func(t *testing.T, d database) {
		store := d.store(t)
		commit(t, store.Writer(), oneBlock)
		// The ledger's own rewrite must leave the guard in place.
		commit(t, store.Writer(), ledger.Batch{Replace: ledger.Span{To: 2}, Blocks: oneBlock.Blocks})
		for _, text := range append(d.ownChanges, "UPDATE log SET notable = 0", "DELETE FROM log") {
			assert.ErrorContains(t, d.exec(text), "the log is append-only", text)
		}
		assert.Equal(t, oneBlock.Blocks, blocks(t, store))
	})
}

func TestOpen_NewerFormat_IsRefusedByName(t *testing.T) {
	onEachStore(t, func(t *testing.T, d database) {
		require.NoError(t, d.store(t).Close())
		require.NoError(t, d.exec("INSERT INTO migrations (version_id, is_applied) VALUES (999, true)"))
		_, err := d.open(t.Context(), d.name)
		assert.ErrorContains(t, err, "format 999, from a newer release")
	})
}

func TestOpen_ManyAtOnce_AllSucceed(t *testing.T) {
	onEachStore(t, func(t *testing.T, d database) {
		var servers sync.WaitGroup
		for range 4 {
			servers.Go(func() {
				if store, err := d.open(t.Context(), d.name); assert.NoError(t, err) {
					assert.NoError(t, store.Close())
				}
			})
		}
		servers.Wait()
		commit(t, d.store(t).Writer(), oneBlock)
	})
}
