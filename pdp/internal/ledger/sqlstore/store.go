// Package sqlstore keeps a ledger in a SQL database.
package sqlstore

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"time"

	"github.com/pressly/goose/v3"

	"github.com/assent-pdp/assent/pdp/internal/ledger"
)

// dialect is all that differs between databases.
type dialect struct {
	name     goose.Dialect
	begin    string
	readHead string // gives the record and the database's time in microseconds, or 0
	lockHead string // the same, inside a transaction
	announce string // tells other servers of a notable entry at commit; empty if there can be none

	// scrub is tried after a commit that erased, to take the old bytes out of the database's files.
	scrub []string

	// bulk gives statements that do one thing for many rows, each of which has width arguments.
	bulk func(kind bulkKind, table ledger.Table, args []any) []statement
	// pipeline, if set, sends statements in one round trip. The first to fail stops the rest.
	pipeline func(ctx context.Context, conn *sql.Conn, statements []statement) error
	// listen is nil unless the database can be shared.
	listen func(ctx context.Context, hint func())
}

type statement struct {
	sql  string
	args []any
}

// bulkKind is a thing done to many rows at once. Its arguments come row by row.
type bulkKind int

const (
	selectRows bulkKind = iota // key
	deleteRows                 // key
	upsertRows                 // key, record
	insertLog                  // logColumns
)

const logColumns = "idx, time, news, trace_before, hashes, payload"

func (k bulkKind) width() int { return [...]int{1, 1, 2, 6}[k] }

// Store is a ledger.Store.
type Store struct {
	queries
	readers *sql.DB
	writer  *writer
}

func open(ctx context.Context, d *dialect, readers, writers *sql.DB) (*Store, error) {
	s := &Store{readers: readers, writer: &writer{pool: writers}}
	s.queries = queries{dialect: d, prepare: readers.PrepareContext}
	s.writer.queries = queries{
		dialect:    d,
		prepare:    s.writer.prepareOnOwnConn,
		beforeRead: s.writer.send,
		failed:     s.writer.hangUp,
	}
	err := writers.PingContext(ctx)
	if err == nil {
		err = migrate(ctx, d, writers)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

//go:embed migrations
var migrations embed.FS

func migrate(ctx context.Context, d *dialect, db *sql.DB) error {
	files, err := fs.Sub(migrations, path.Join("migrations", string(d.name)))
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(d.name, db, files, goose.WithTableName("migrations"))
	if err != nil {
		return err
	}
	// Each migration is one transaction, so a server that starts beside another and loses the race
	// finds the work done when it tries again.
	_, err = provider.Up(ctx)
	for pause := 10 * time.Millisecond; err != nil && pause < time.Second; pause *= 2 {
		time.Sleep(pause)
		_, err = provider.Up(ctx)
	}
	if err != nil {
		return fmt.Errorf("preparing its tables: %w", err)
	}
	stored, known, err := provider.GetVersions(ctx)
	if err == nil && stored > known {
		err = fmt.Errorf(
			"it has format %d, from a newer release of Assent, and this one reads up to format %d: upgrade Assent",
			stored, known)
	}
	return err
}

// Writer implements ledger.Store.
func (s *Store) Writer() ledger.Writer { return s.writer }

// Snapshot implements ledger.Store.
func (s *Store) Snapshot(ctx context.Context, read func(ledger.Reader) error) error {
	tx, err := s.readers.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // it wrote nothing
	if s.Shared() {
		// It holds no lock, and may be idle for as long as its reader takes to write elsewhere.
		if _, err := tx.ExecContext(ctx, "SET LOCAL idle_in_transaction_session_timeout = 0"); err != nil {
			return err
		}
	}
	return read(&queries{dialect: s.dialect, prepare: tx.PrepareContext})
}

// Shared implements ledger.Store.
func (s *Store) Shared() bool { return s.listen != nil }

// Listen implements ledger.Store.
func (s *Store) Listen(ctx context.Context, hint func()) {
	if s.Shared() {
		s.listen(ctx, hint)
	}
}

// Close implements ledger.Store.
func (s *Store) Close() error {
	s.forgetStatements()
	err := s.readers.Close()
	s.writer.hangUp()
	return errors.Join(err, s.writer.pool.Close())
}
