package backup

import (
	"context"

	"github.com/assent-pdp/assent/pdp/internal/ledger"
	"github.com/assent-pdp/assent/pdp/internal/ledger/sqlstore"
)

// Migrated says what a migration did. The formats are equal if there was nothing to do.
type Migrated struct {
	// Snapshot is the ledger afterwards.
	Snapshot
	PreviousFormat int64 `json:"previous_format"`
	Format         int64 `json:"format"`
}

// Migrate brings a ledger to the present format, as a server does when it starts.
func Migrate(ctx context.Context, place Place, progress ledger.Progress) (migrated Migrated, _ error) {
	err := place.openExisting(ctx, func(store *sqlstore.Store) error {
		previous := store.Format()
		if err := store.Migrate(ctx, progress); err != nil {
			return err
		}
		head, err := ledger.ReadHead(ctx, store)
		migrated = Migrated{Snapshot: snapshotOf(head), PreviousFormat: previous, Format: store.Format()}
		return err
	})
	return migrated, err
}
