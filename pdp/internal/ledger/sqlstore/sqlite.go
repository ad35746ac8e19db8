package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/bits"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/pressly/goose/v3"
	"modernc.org/sqlite"

	"github.com/assent-pdp/assent/pdp/internal/ledger"
	"github.com/assent-pdp/assent/pdp/internal/ledger/journal"
)

const busyTimeout = "busy_timeout(4000)"

var sqliteDialect = &dialect{
	name:     goose.DialectSQLite3,
	begin:    "BEGIN IMMEDIATE",
	readHead: "SELECT record, 0 FROM head",
	lockHead: "SELECT record, 0 FROM head",
	// It soon gives up on a long reader, such as a backup, and a later checkpoint does the rest.
	scrub: []string{"PRAGMA busy_timeout = 250", "PRAGMA wal_checkpoint(TRUNCATE)", "PRAGMA " + busyTimeout},
	bulk:  sqliteBulk,
}

// OpenSQLite opens the ledger in a file, and makes it, for its owner only, if there is none.
func OpenSQLite(ctx context.Context, file string) (ledger.Store, error) {
	store, err := OpenBareSQLite(ctx, file)
	if err != nil {
		return nil, err
	}
	return journal.Over(store, holdBytes), nil
}

// holdBytes trades memory, and the time to read the journal at a start, for fewer pages written.
const holdBytes = 2 << 20

// OpenBareSQLite opens the tables beneath a ledger's journal, which alone do not hold its latest rows.
func OpenBareSQLite(ctx context.Context, file string) (*Store, error) {
	store, err := openSQLite(ctx, file)
	if err != nil {
		return nil, fmt.Errorf("the ledger %s: %w", file, err)
	}
	return store, nil
}

func openSQLite(ctx context.Context, file string) (*Store, error) {
	file, err := filepath.Abs(file)
	if err != nil {
		return nil, err
	}
	// SQLite would let anyone read it. An existing file is left unopened: closing it would drop this
	// process's locks on it.
	if made, err := os.OpenFile(file, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = made.Close()
	} else if !errors.Is(err, os.ErrExist) {
		return nil, err
	}
	_, _ = sqlite.Fdatasync(true) // as durable as fsync and quicker, where there is one

	pool := func(conns int, pragmas ...string) (*sql.DB, error) {
		// Temporary data stays in memory, so that nothing is written outside the data folder.
		query := url.Values{"_pragma": append(pragmas, busyTimeout, "temp_store(MEMORY)")}
		db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: file, RawQuery: query.Encode()}).String())
		if err == nil {
			db.SetMaxOpenConns(conns)
			db.SetMaxIdleConns(conns)
		}
		return db, err
	}
	// In WAL mode, only FULL survives a loss of power. On macOS, so does only fullfsync.
	writers, err := pool(1, "journal_mode(WAL)", "synchronous(FULL)", "fullfsync(ON)", "secure_delete(ON)",
		"cache_size(-5000)", "wal_autocheckpoint(2000)", "journal_size_limit(67108864)")
	if err != nil {
		return nil, err
	}
	readers, err := pool(4, "query_only(ON)", "cache_size(-500)")
	if err != nil {
		return nil, errors.Join(err, writers.Close())
	}
	return open(ctx, sqliteDialect, readers, writers)
}

// maxRowsAtOnce is where longer statements stop being quicker.
const maxRowsAtOnce = 64

// sqliteBulk splits rows into runs whose lengths are powers of two, so that few statements are prepared.
func sqliteBulk(kind bulkKind, table ledger.Table, args []any) (statements []statement) {
	for len(args) > 0 {
		rows := 1 << (bits.Len(uint(min(len(args)/kind.width(), maxRowsAtOnce))) - 1)
		n := rows * kind.width()
		statements, args = append(statements,
			statement{sql: sqliteText(sqliteShape{kind, table, rows}), args: args[:n]}), args[n:]
	}
	return statements
}

type sqliteShape struct {
	kind  bulkKind
	table ledger.Table
	rows  int
}

var sqliteTexts sync.Map // by sqliteShape

func sqliteText(shape sqliteShape) string {
	if text, ok := sqliteTexts.Load(shape); ok {
		return text.(string)
	}
	list := func(item string, n int) string { return strings.Repeat(item+",", n-1) + item }
	values := list("("+list("?", shape.kind.width())+")", shape.rows)
	text := map[bulkKind]string{
		selectRows: fmt.Sprintf("SELECT key, "+
			"record FROM (VALUES %s) CROSS JOIN %s ON key = column1", values, shape.table),
		deleteRows: fmt.Sprintf("DELETE FROM %s WHERE key IN (%s)", shape.table, list("?", shape.rows)),
		upsertRows: fmt.Sprintf("INSERT INTO %s (key, record) VALUES %s", shape.table, values),
		// Any error ends the whole transaction, so OR FAIL spares SQLite a journal for the statement.
		insertLog: "INSERT OR FAIL INTO log (" + logColumns + ") VALUES " + values,
	}[shape.kind]
	sqliteTexts.Store(shape, text)
	return text
}
