//go:build full

package formattest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/internal/ledger/backup"
	"github.com/assent-pdp/assent/pdp/internal/ledger/format1"
	"github.com/assent-pdp/assent/pdp/internal/ledger/sqlstore"
	"github.com/assent-pdp/assent/pdp/internal/ledger/sqlstore/pgtest"
)

func TestFormat1_InPostgres(t *testing.T) {
	postgres, err := pgtest.Start()
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, postgres.Close()) })
	newDatabase := func(t *testing.T) string {
		database, err := postgres.NewDatabase(t.Context())
		require.NoError(t, err)
		return database
	}

	t.Run("opens whole", func(t *testing.T) {
		opensWhole(t, format1Folder, loadIntoPostgres(t, newDatabase(t)))
	})
	t.Run("is backed up as SQLite's is", func(t *testing.T) {
		fromPostgres := save(t, loadIntoPostgres(t, newDatabase(t)))
		assert.Equal(t, readFormat1(t, save(t, unpack(t, format1Folder))), readFormat1(t, fromPostgres))
	})
	t.Run("is not migrated when it is named as a destination", func(t *testing.T) {
		inUse, other := loadIntoPostgres(t, newDatabase(t)), unpack(t, format1Folder)
		_, err := backup.Restore(t.Context(), save(t, other), inUse, silent)
		require.ErrorContains(t, err, "holds a ledger already")
		_, err = backup.Move(t.Context(), other.DataDir, inUse.Database, silent, silent)
		require.ErrorContains(t, err, "holds a ledger already")
		assert.EqualValues(t, 1, formatOf(t, inUse))
		assert.EqualValues(t, 1, formatOf(t, other))
	})
	t.Run("is migrated by a move", func(t *testing.T) {
		place, migrated := unpack(t, format1Folder), false
		place.Database = newDatabase(t)
		_, err := backup.Move(t.Context(), place.DataDir, place.Database, func(int64, int64) { migrated = true },
			silent)
		require.NoError(t, err)
		assert.True(t, migrated, "it shows progress")
		opensWhole(t, format1Folder, place)
	})
}

// loadIntoPostgres puts the ledger of format 1 in that format's tables for PostgreSQL, which have no journal.
func loadIntoPostgres(t *testing.T, database string) backup.Place {
	ctx, place := t.Context(), unpack(t, format1Folder)
	file := filepath.Join(place.DataDir, sqlstore.LedgerFile)
	old := readFormat1(t, file)
	require.NoError(t, os.Remove(file))

	conn, err := pgx.Connect(ctx, database)
	require.NoError(t, err)
	defer conn.Close(ctx)
	exec := func(sql string, args ...any) {
		_, err := conn.Exec(ctx, sql, args...)
		require.NoError(t, err)
	}
	exec(string(read(t, filepath.Join(format1Folder, "postgres.sql"))))
	exec("UPDATE head SET record = $1", old.head)
	for _, e := range old.entries {
		exec("INSERT INTO log VALUES ($1, $2, $3::boolean::integer, $4, $5, $6)",
			e.Index, e.Time, e.Notable, e.TraceBefore, e.Hashes, e.Payload)
	}
	for _, table := range format1.Tables {
		for key, record := range old.rows[table] {
			exec("INSERT INTO "+string(table)+" VALUES ($1, $2)", []byte(key), record)
		}
	}
	return backup.Place{DataDir: place.DataDir, Database: database}
}
