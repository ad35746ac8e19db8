package sqlstore

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/assent-pdp/assent/pdp/internal/ledger"
)

// LedgerFile is the name of the SQLite ledger in a data folder.
const LedgerFile = "ledger.db"

// Open opens the PostgreSQL database at a URL or, if that is empty, the SQLite ledger in a data folder. It migrates a
// ledger of an earlier format, and tells progress how far it has got.
func Open(ctx context.Context, dataDir, database string, progress ledger.Progress) (*Store, error) {
	store, err := OpenAsIs(ctx, dataDir, database)
	if err != nil {
		return nil, err
	}
	if err := store.Migrate(ctx, progress); err != nil {
		return nil, errors.Join(err, store.Close())
	}
	return store, nil
}

// OpenAsIs is Open without the migration.
func OpenAsIs(ctx context.Context, dataDir, database string) (*Store, error) {
	if database != "" {
		return OpenPostgres(ctx, database)
	}
	return OpenSQLite(ctx, filepath.Join(dataDir, LedgerFile))
}
