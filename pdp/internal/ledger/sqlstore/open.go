package sqlstore

import (
	"context"
	"path/filepath"

	"github.com/assent-pdp/assent/pdp/internal/ledger"
)

// LedgerFile is the name of the SQLite ledger in a data folder.
const LedgerFile = "ledger.db"

// Open opens the PostgreSQL database at a URL or, if that is empty, the SQLite ledger in a data folder.
func Open(ctx context.Context, dataDir, database string) (ledger.Store, error) {
	if database != "" {
		return OpenPostgres(ctx, database)
	}
	return OpenSQLite(ctx, filepath.Join(dataDir, LedgerFile))
}
