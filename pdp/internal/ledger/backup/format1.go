package backup

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"

	"google.golang.org/protobuf/proto"

	ledgerv2 "github.com/assent-pdp/assent/gen/assent/ledger/v2"
	"github.com/assent-pdp/assent/pdp/internal/atomicfile"
	"github.com/assent-pdp/assent/pdp/internal/ledger"
	"github.com/assent-pdp/assent/pdp/internal/ledger/format1"
	"github.com/assent-pdp/assent/pdp/internal/ledger/sqlstore"
)

// headOf reads a head of format 1 as one of today, whose fields include all that it has.
func headOf(old *format1.Ledger) (*ledgerv2.Head, error) {
	head := &ledgerv2.Head{}
	if proto.Unmarshal(old.EncodedHead, head) != nil {
		return nil, fmt.Errorf("%w: its head cannot be read", ledger.ErrDamaged)
	}
	return head, nil
}

// saveFormat1 writes the backup that the release of format 1 would, so that it can undo an upgrade.
func saveFormat1(
	ctx context.Context, source *sqlstore.Store, temp string, progress ledger.Progress,
) (head *ledgerv2.Head, _ error) {
	if err := atomicfile.WriteTemp(temp, func(*os.File) error { return nil }); err != nil {
		return nil, err
	}
	err := source.ReadFormat1(ctx, func(old *format1.Ledger) (err error) {
		if head, err = headOf(old); err != nil {
			return err
		}
		if head.GetCommits() == 0 {
			return errors.New("there is no ledger to copy")
		}
		if err := ledger.SealAsBackup(head); err != nil {
			return err
		}
		encodedHead, err := proto.Marshal(head)
		if err != nil {
			return err
		}
		return sqlstore.WriteFormat1(ctx, temp, encodedHead, func(to sqlstore.Format1File) error {
			if err := copyFormat1Log(ctx, old, head, to, progress); err != nil {
				return err
			}
			for _, table := range format1.Tables {
				err := old.Each(ctx, table, func(row format1.Row) error { return to.Put(ctx, table, row) })
				if err != nil {
					return err
				}
			}
			return nil
		})
	})
	return head, err
}

// copyFormat1Log hashes the log again as it goes, so that a damaged one is never passed on as whole.
func copyFormat1Log(
	ctx context.Context, old *format1.Ledger, head *ledgerv2.Head, to sqlstore.Format1File, progress ledger.Progress,
) error {
	var frontier, subtrees []byte
	for next := int64(0); next < head.GetSize(); progress(next, head.GetSize()) {
		entries, err := old.Entries(ctx, next)
		if err != nil {
			return err
		}
		if len(entries) == 0 {
			return fmt.Errorf("%w: entry %d is missing", ledger.ErrDamaged, next)
		}
		for _, e := range entries {
			payloadHash := sha256.Sum256(e.Payload)
			if next < head.GetErased() {
				copy(payloadHash[:], e.Hashes)
			}
			subtrees, frontier = ledger.Grow(frontier, next, e.Time, payloadHash)
			if e.Index != next || !bytes.Equal(e.Hashes, append(payloadHash[:], subtrees...)) {
				return fmt.Errorf("%w at entry %d", ledger.ErrDamaged, next)
			}
			if err := to.Append(ctx, e); err != nil {
				return err
			}
			next++
		}
	}
	if !bytes.Equal(frontier, head.GetFrontier()) {
		return fmt.Errorf("%w: its entries do not give its root", ledger.ErrDamaged)
	}
	return nil
}
