package main

import (
	"context"
	"database/sql"
	"net/url"
	"path/filepath"

	"modernc.org/sqlite"
)

// bareCommit is the least that a durable answer can cost: one small row in one commit, with the
// ledger's driver and its settings for durability. It runs in this process.
func bareCommit(ctx context.Context, t *trial) (operation, error) {
	_, _ = sqlite.Fdatasync(true) // on systems that have fdatasync
	settings := url.Values{"_pragma": {"journal_mode(WAL)", "synchronous(FULL)", "fullfsync(ON)"}}
	db, err := sql.Open("sqlite",
		(&url.URL{Scheme: "file", Path: filepath.Join(t.dir, "bare.db"), RawQuery: settings.Encode()}).String())
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = db.Close() })
	if _, err := db.ExecContext(ctx, "CREATE TABLE calls (id INTEGER PRIMARY KEY, call BLOB)"); err != nil {
		return nil, err
	}
	insert, err := db.PrepareContext(ctx, "INSERT INTO calls (call) VALUES (?)")
	if err != nil {
		return nil, err
	}
	return simple(func(_ context.Context, t *trial) error {
		_, err := insert.Exec(t.workload.pick().wire) // a context would cost a goroutine a commit
		return err
	})(ctx, t)
}
