package backup

import (
	"context"
	"errors"
	"fmt"

	"github.com/assent-pdp/assent/pdp/internal/ledger"
	"github.com/assent-pdp/assent/pdp/internal/ledger/sqlstore"
)

// Moved holds the two sides of a move, each as it was read back afterwards.
type Moved struct {
	From Snapshot `json:"from"`
	To   Snapshot `json:"to"`
}

// Move copies a data folder's SQLite ledger to an empty PostgreSQL database, and marks the original so that it
// cannot be served again. An original of an earlier format is migrated first.
func Move(ctx context.Context, dataDir, database string, migrating, copying ledger.Progress) (moved Moved, _ error) {
	if database == "" {
		return moved, errors.New("name the PostgreSQL database to move to with --database")
	}
	err := Place{DataDir: dataDir}.openExisting(ctx, func(source *sqlstore.Store) error {
		return Place{Database: database}.openDestination(ctx, func(to *sqlstore.Store) error {
			if err := source.Migrate(ctx, migrating); err != nil {
				return err
			}
			if _, err := ledger.Move(ctx, source, to, copying); err != nil {
				return err
			}
			original, originalErr := ledger.ReadHead(ctx, source)
			copied, copiedErr := ledger.ReadHead(ctx, to)
			if err := errors.Join(originalErr, copiedErr); err != nil {
				return fmt.Errorf("the ledger has been moved, but could not be read back: %w", err)
			}
			moved = Moved{From: snapshotOf(original), To: snapshotOf(copied)}
			return nil
		})
	})
	return moved, err
}

// AbortMove lets a data folder's SQLite ledger be served again after a move that was cut short.
func AbortMove(ctx context.Context, dataDir string) (kept Snapshot, _ error) {
	err := Place{DataDir: dataDir}.openCurrent(ctx, func(store *sqlstore.Store) error {
		head, err := ledger.AbortMove(ctx, store)
		kept = snapshotOf(head)
		return err
	})
	return kept, err
}
