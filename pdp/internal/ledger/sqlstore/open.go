package sqlstore

import (
	"context"
	"errors"
	"path/filepath"

	"google.golang.org/protobuf/proto"

	ledgerv1 "github.com/assent-pdp/assent/gen/assent/ledger/v1"
	"github.com/assent-pdp/assent/pdp/internal/ledger"
	"github.com/assent-pdp/assent/pdp/internal/ledger/format1"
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
	if err = store.refuseOldBackup(ctx); err == nil {
		err = store.Migrate(ctx, progress)
	}
	if err != nil {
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

// refuseOldBackup keeps a backup that is served by mistake as it is, so that the release which made it can restore it.
func (s *Store) refuseOldBackup(ctx context.Context) error {
	if s.format >= Format {
		return nil
	}
	return s.ReadFormat1(ctx, func(old *format1.Ledger) error {
		head := &ledgerv1.Head{}
		if err := proto.Unmarshal(old.EncodedHead, head); err != nil || head.GetSeal() != ledgerv1.Seal_SEAL_BACKUP {
			return err
		}
		return ledger.ErrBackup
	})
}
