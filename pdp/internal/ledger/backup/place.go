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
	"github.com/assent-pdp/assent/pdp/internal/ledger/format1"
	"github.com/assent-pdp/assent/pdp/internal/ledger/sqlstore"
)

// Place is where a server keeps its ledger: in the database if there is one, or else in the data folder.
type Place struct{ DataDir, Database string }

func (p Place) file() string { return filepath.Join(p.DataDir, sqlstore.LedgerFile) }

func (p Place) markFile() string { return filepath.Join(p.DataDir, ledger.MarkFile) }

// holdsLedger checks without opening the store, because opening a mistyped place would create an empty ledger.
func (p Place) holdsLedger(ctx context.Context) error {
	if p.Database != "" {
		return p.databaseHoldsLedger(ctx)
	}
	info, err := os.Stat(p.file())
	found := err == nil && info.Size() > 0
	if found {
		found, err = sqlstore.FileHoldsLedger(ctx, p.file())
	}
	if found || err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return fmt.Errorf("there is no ledger at %s: name the server's data folder with --data", p.file())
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
	const hasTables = "SELECT num_nulls(to_regclass('head'), to_regclass('log'), to_regclass('migrations')) = 0"
	if err := conn.QueryRow(ctx, hasTables).Scan(&found); err != nil || found {
		return err
	}
	return fmt.Errorf("there is no ledger in database %s at %s:%d: give the server's own --database",
		config.Database, config.Host, config.Port)
}

// open leaves a ledger in the format that it has.
func (p Place) open(ctx context.Context, use func(*sqlstore.Store) error) error {
	store, err := sqlstore.OpenAsIs(ctx, p.DataDir, p.Database)
	if err != nil {
		return err
	}
	return errors.Join(use(store), store.Close())
}

func (p Place) openExisting(ctx context.Context, use func(*sqlstore.Store) error) error {
	if err := p.holdsLedger(ctx); err != nil {
		return err
	}
	return p.open(ctx, use)
}

// openCurrent refuses a ledger of an earlier format, since migrating it would stop the servers that are on it.
func (p Place) openCurrent(ctx context.Context, use func(*sqlstore.Store) error) error {
	return p.openExisting(ctx, func(store *sqlstore.Store) error {
		if store.Format() < sqlstore.Format {
			return fmt.Errorf("the ledger has format %d, from an earlier release, and this command needs format %d\n"+
				"stop the old servers, then start this release's or run `assent ledger migrate`",
				store.Format(), sqlstore.Format)
		}
		return use(store)
	})
}

// openDestination opens the database that a ledger is to be copied to.
func (p Place) openDestination(ctx context.Context, use func(*sqlstore.Store) error) error {
	return p.open(ctx, func(store *sqlstore.Store) error {
		if err := migrateUnlessInUse(ctx, store); err != nil {
			return err
		}
		if err := store.AllowPauses(ctx); err != nil {
			return err
		}
		return use(store)
	})
}

// migrateUnlessInUse spares a destination that was named by mistake, and that an earlier release may be serving.
func migrateUnlessInUse(ctx context.Context, store *sqlstore.Store) error {
	if store.Format() == sqlstore.Format {
		return nil
	}
	head, err := readHead(ctx, store)
	if err != nil {
		return err
	}
	if head.GetCommits() > 0 && head.GetSeal() != ledgerv2.Seal_SEAL_ARRIVING {
		return errors.New("the destination holds a ledger already, from an earlier release: choose an empty one")
	}
	return store.Migrate(ctx, func(int64, int64) {})
}

// readHead reads the head of a ledger of any format.
func readHead(ctx context.Context, store *sqlstore.Store) (head *ledgerv2.Head, err error) {
	if store.Format() == sqlstore.Format {
		return ledger.ReadHead(ctx, store)
	}
	err = store.ReadFormat1(ctx, func(old *format1.Ledger) error {
		head, err = headOf(old)
		return err
	})
	return head, err
}

// walSuffix names the file in which SQLite keeps a database's latest commits.
const walSuffix = "-wal"

// withNewSQLite opens a new SQLite ledger for use, and then checks that all of it is in the one file.
func withNewSQLite(ctx context.Context, file string, use func(*sqlstore.Store) error) error {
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
