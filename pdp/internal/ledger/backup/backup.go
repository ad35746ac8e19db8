// Package backup does what needs no server: it backs up, restores, moves, migrates and checks ledgers.
package backup

import (
	"context"
	"time"

	ledgerv2 "github.com/assent-pdp/assent/gen/assent/ledger/v2"
	"github.com/assent-pdp/assent/pdp/internal/atomicfile"
	"github.com/assent-pdp/assent/pdp/internal/audit"
	"github.com/assent-pdp/assent/pdp/internal/ledger"
	"github.com/assent-pdp/assent/pdp/internal/ledger/sqlstore"
)

// Snapshot is a ledger at one commit.
type Snapshot struct {
	audit.Checkpoint
	Time time.Time `json:"time"`
}

// Save writes a ledger, which may be in use, to a new file. It changes nothing in the ledger, and keeps its format.
func Save(ctx context.Context, from Place, file string, progress ledger.Progress) (saved Snapshot, _ error) {
	err := from.openExisting(ctx, func(source *sqlstore.Store) error {
		return atomicfile.Build(file, func(temp string) (err error) {
			var head *ledgerv2.Head
			if source.Format() < sqlstore.Format {
				head, err = saveFormat1(ctx, source, temp, progress)
			} else {
				err = withNewSQLite(ctx, temp, func(to *sqlstore.Store) (err error) {
					head, err = ledger.Backup(ctx, source, to, progress)
					return err
				})
			}
			saved = snapshotOf(head)
			return err
		})
	})
	return saved, err
}
