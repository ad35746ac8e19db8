// Package backup backs up, restores and moves ledgers.
package backup

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/assent-pdp/assent/pdp/internal/atomicfile"
	"github.com/assent-pdp/assent/pdp/internal/audit"
	"github.com/assent-pdp/assent/pdp/internal/ledger"
)

// Snapshot is a ledger at one commit.
type Snapshot struct {
	audit.Checkpoint
	Time time.Time `json:"time"`
}

// Save writes a ledger, which may be in use, to a new file.
func Save(ctx context.Context, from Place, file string, progress ledger.Progress) (saved Snapshot, _ error) {
	if err := from.holdsLedger(ctx); err != nil {
		return saved, err
	}
	err := atomicfile.Build(file, func(temp string) error {
		return from.open(ctx, func(source ledger.Store) error {
			return withNewSQLite(ctx, temp, func(to ledger.Store) error {
				head, err := ledger.Backup(ctx, source, to, progress)
				saved = snapshotOf(head)
				return err
			})
		})
	})
	return saved, err
}

// Moved holds the two sides of a move, each as it was read back afterwards.
type Moved struct {
	From Snapshot `json:"from"`
	To   Snapshot `json:"to"`
}

// Move copies a data folder's SQLite ledger to an empty PostgreSQL database, and marks the original so that it
// cannot be served again.
func Move(ctx context.Context, dataDir, database string, progress ledger.Progress) (moved Moved, _ error) {
	if database == "" {
		return moved, errors.New("name the PostgreSQL database to move to with --database")
	}
	from := Place{DataDir: dataDir}
	if err := from.holdsLedger(ctx); err != nil {
		return moved, err
	}
	err := from.open(ctx, func(source ledger.Store) error {
		return Place{Database: database}.open(ctx, func(to ledger.Store) error {
			if _, err := ledger.Move(ctx, source, to, progress); err != nil {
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
