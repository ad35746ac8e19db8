package backup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5"

	ledgerv2 "github.com/assent-pdp/assent/gen/assent/ledger/v2"
	"github.com/assent-pdp/assent/pdp/internal/audit"
	"github.com/assent-pdp/assent/pdp/internal/ledger"
	"github.com/assent-pdp/assent/pdp/internal/ledger/sqlstore"
)

// Place is where a server keeps its ledger: in the database if there is one, or else in the data folder.
type Place struct{ DataDir, Database string }

func (p Place) file() string { return filepath.Join(p.DataDir, sqlstore.LedgerFile) }

// holdsLedger checks without opening the store, because opening a mistyped place would create an empty ledger.
func (p Place) holdsLedger(ctx context.Context) error {
	if p.Database != "" {
		return p.databaseHoldsLedger(ctx)
	}
	info, err := os.Stat(p.file())
	if errors.Is(err, os.ErrNotExist) || err == nil && info.Size() == 0 {
		return fmt.Errorf("there is no ledger at %s: name the server's data folder with --data", p.file())
	}
	return err
}

func (p Place) databaseHoldsLedger(ctx context.Context) error {
	config, err := pgx.ParseConfig(p.Database)
	if err != nil {
		return nil //nolint:nilerr // the store says what is wrong, without quoting the password
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	var found bool
	const hasTables = "SELECT to_regclass('head') IS NOT NULL AND to_regclass('log') IS NOT NULL"
	if err := conn.QueryRow(ctx, hasTables).Scan(&found); err != nil || found {
		return err
	}
	return fmt.Errorf("there is no ledger in database %s at %s:%d: give the server's own --database",
		config.Database, config.Host, config.Port)
}

func (p Place) open(ctx context.Context, use func(ledger.Store) error) error {
	store, err := sqlstore.Open(ctx, p.DataDir, p.Database, func(int64, int64) {})
	if err != nil {
		return err
	}
	return errors.Join(use(store), store.Close())
}

// walSuffix names the file in which SQLite keeps a database's latest commits.
const walSuffix = "-wal"

// withNewSQLite opens a new SQLite ledger for use, and then checks that all of it is in the one file.
func withNewSQLite(ctx context.Context, file string, use func(ledger.Store) error) error {
	store, err := sqlstore.OpenSQLite(ctx, file)
	if err != nil {
		return err
	}
	if err := errors.Join(use(store), store.Close()); err != nil {
		return err
	}
	// SQLite reports no error if it fails to checkpoint the write-ahead log on closing.
	if info, err := os.Stat(file + walSuffix); err == nil && info.Size() > 0 {
		return fmt.Errorf("the copy could not be finished in %s: it needs room for twice the ledger",
			filepath.Dir(file))
	}
	return nil
}

func snapshotOf(head *ledgerv2.Head) Snapshot {
	return Snapshot{
		Checkpoint: audit.Checkpoint{
			Origin: head.GetOrigin(),
			Size:   head.GetSize(),
			Root:   ledger.Root(head.GetFrontier()),
		},
		Time: time.UnixMicro(head.GetTime()).UTC(),
	}
}
