package sqlstore

import (
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

const busyTimeout = "busy_timeout(4000)"

//go:embed schema/sqlite.sql
var sqliteSchema string

func sqliteDialect(dir string) *dialect {
	return &dialect{
		begin:    "BEGIN IMMEDIATE",
		readHead: "SELECT data, 0 FROM head",
		lockHead: "SELECT data, 0 FROM head",

		schema: sqliteSchema,
		versions: "CREATE TABLE IF NOT EXISTS migrations (id INTEGER PRIMARY KEY, version_id INTEGER NOT NULL, " +
			"is_applied INTEGER NOT NULL, tstamp TIMESTAMP DEFAULT (datetime('now')))",
		hasTable: "SELECT count(*) FROM sqlite_schema WHERE name = $1",
		// The old tables need not be overwritten, since the file is compacted next.
		lockSchema: "PRAGMA secure_delete = OFF",
		hasJournal: true,

		shrink: shrinkSQLite,
		// It soon gives up on a long reader, such as a backup, and a later checkpoint does the rest.
		scrub:   []string{"PRAGMA busy_timeout = 250", "PRAGMA wal_checkpoint(TRUNCATE)", "PRAGMA " + busyTimeout},
		compact: func(ctx context.Context, w *writer) error { return compactSQLite(ctx, w, dir) },
	}
}

func shrinkSQLite(ctx context.Context, w *writer) (left int64, _ error) {
	// It frees one page for each row that is asked of it.
	err := w.query(ctx, newStatement("PRAGMA incremental_vacuum(2048)"), nil, func() bool { return true })
	if err != nil {
		return 0, err
	}
	return w.number(ctx, "PRAGMA freelist_count")
}

// compactSQLite rewrites a migrated file, which cannot shrink until it has been.
func compactSQLite(ctx context.Context, w *writer, dir string) error {
	if mode, err := w.number(ctx, "PRAGMA auto_vacuum"); err != nil || mode != 0 {
		return err
	}
	defer w.hangUp() // and with the connection go these settings
	return w.script(ctx, "PRAGMA temp_store = FILE; PRAGMA temp_store_directory = '"+strings.ReplaceAll(dir, "'", "''")+
		"'; PRAGMA auto_vacuum = INCREMENTAL; VACUUM; PRAGMA temp_store_directory = ''; "+
		"PRAGMA wal_checkpoint(TRUNCATE)")
}

// OpenSQLite opens the ledger in a file, and makes it, for its owner only, if there is none. It does not migrate.
func OpenSQLite(ctx context.Context, file string) (*Store, error) {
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
		db, err := openFile(file, append(pragmas, busyTimeout)...)
		if err == nil {
			db.SetMaxOpenConns(conns)
			db.SetMaxIdleConns(conns)
		}
		return db, err
	}
	if err := allowShrinking(ctx, file, pool); err != nil {
		return nil, err
	}
	// In WAL mode, only FULL survives a loss of power. On macOS, so does only fullfsync.
	writers, err := pool(1, "journal_mode(WAL)", "synchronous(FULL)", "fullfsync(ON)", "secure_delete(ON)",
		"cache_size(-5000)", "journal_size_limit(67108864)")
	if err != nil {
		return nil, err
	}
	if err := connectPatiently(ctx, writers); err != nil {
		return nil, errors.Join(err, writers.Close())
	}
	readers, err := pool(4, "query_only(ON)", "cache_size(-500)")
	if err != nil {
		return nil, errors.Join(err, writers.Close())
	}
	return open(ctx, sqliteDialect(filepath.Dir(file)), "the ledger "+file, readers, writers)
}

// allowShrinking sets what only an empty file can be given.
func allowShrinking(ctx context.Context, file string, pool func(int, ...string) (*sql.DB, error)) error {
	if info, err := os.Stat(file); err != nil || info.Size() > 0 {
		return err
	}
	db, err := pool(1, "auto_vacuum(INCREMENTAL)")
	if err != nil {
		return err
	}
	return errors.Join(connectPatiently(ctx, db), db.Close())
}

// FileHoldsLedger reports whether an existing SQLite file has a ledger of any format. It makes no tables.
func FileHoldsLedger(ctx context.Context, file string) (found bool, _ error) {
	db, err := openFile(file, busyTimeout, "query_only(ON)")
	if err != nil {
		return false, err
	}
	const hasTables = "SELECT count(*) = 3 FROM sqlite_schema WHERE name IN ('head', 'log', 'migrations')"
	if err := errors.Join(db.QueryRowContext(ctx, hasTables).Scan(&found), db.Close()); err != nil {
		return false, fmt.Errorf("the ledger %s: %w", file, err)
	}
	return found, nil
}

func openFile(file string, pragmas ...string) (*sql.DB, error) {
	file, err := filepath.Abs(file)
	if err != nil {
		return nil, err
	}
	// Temporary data stays in memory, so that nothing is written outside the file's folder.
	query := url.Values{"_pragma": append(pragmas, "temp_store(MEMORY)")}
	return sql.Open("sqlite", (&url.URL{Scheme: "file", Path: file, RawQuery: query.Encode()}).String())
}

// connectPatiently tries again if another process is setting up the same new file. SQLite does not wait for that.
func connectPatiently(ctx context.Context, db *sql.DB) error {
	for pause := 5 * time.Millisecond; ; pause *= 2 {
		err := db.PingContext(ctx)
		failure, isSQLite := errors.AsType[*sqlite.Error](err)
		if !isSQLite || failure.Code()&0xff != sqlite3.SQLITE_BUSY || pause > time.Second {
			return err
		}
		time.Sleep(pause)
	}
}
