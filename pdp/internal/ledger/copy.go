package ledger

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	ledgerv1 "github.com/assent-pdp/assent/gen/assent/ledger/v1"
	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/approval"
)

// Two live copies of a ledger could each spend one approval and sign a different tree, so every way
// of copying one leaves a single copy that can be served under its origin.

func sealed(head *ledgerv1.Head) error {
	switch head.GetSeal() {
	case unsealed:
		return nil
	case ledgerv1.Seal_SEAL_BACKUP:
		return errors.New("this ledger is a backup: put it to use with `assent ledger restore`")
	case moving:
		return errors.New("this ledger is being moved to another store: finish that with `assent ledger copy`")
	case arriving:
		return errors.New(
			"this ledger is the copy of a move that did not finish: run `assent ledger copy` again, or drop it",
		)
	default:
		return errors.New("this ledger has been moved to another store: serve that one, with --database")
	}
}

// Lineage is the origin that a ledger began with, which restores keep.
func Lineage(head *ledgerv1.Head) string {
	first, _, _ := strings.Cut(head.GetOrigin(), "/restored")
	return first
}

// Progress is told how many of the log's entries have been copied. The records follow them.
type Progress func(done, total int64)

// Backup copies a ledger, which may be in use, to an empty store, and gives the copy's head.
func Backup(ctx context.Context, from, to Store, progress Progress) (*ledgerv1.Head, error) {
	return copyLedger(ctx, from, to, progress, func(tx *Tx) error {
		if err := sealed(tx.Head); err != nil {
			return err
		}
		tx.EditHead().Seal = ledgerv1.Seal_SEAL_BACKUP
		return nil
	})
}

// Restore copies a backup to an empty store. The backup knows nothing of later spends, so every
// review that is live in it ends, and the log goes on under a new origin.
func Restore(ctx context.Context, backup, to Store, progress Progress) (*ledgerv1.Head, error) {
	return copyLedger(ctx, backup, to, progress, func(tx *Tx) error {
		head := tx.EditHead()
		restored := &assentv1.Restored{
			PreviousOrigin: head.GetOrigin(),
			Origin:         fmt.Sprintf("%s/restored-at-%d-%s", Lineage(head), head.GetSize(), tx.NewID("")),
			BackupTime:     timestamppb.New(tx.Now),
		}
		tx.Now = time.UnixMicro(max(time.Now().UnixMicro(), head.GetTime()))
		tx.Log("", &assentv1.Event{What: &assentv1.Event_Restored{Restored: restored}})
		head.Seal, head.MoveId, head.Origin = unsealed, "", restored.GetOrigin()
		head.Activation++
		head.RestoredActivation = head.GetActivation()
		return nil
	})
}

var (
	errNotEmpty = errors.New("the destination holds a ledger already: choose an empty one")
	errNoLedger = errors.New("there is no ledger to copy")
)

func readHead(ctx context.Context, store Reader) (*ledgerv1.Head, error) {
	stored, _, err := store.Head(ctx)
	if err != nil {
		return nil, unavailable(err)
	}
	return decode[ledgerv1.Head](stored)
}

// copyLedger copies one snapshot in one transaction, so that a failure leaves the destination empty.
func copyLedger(
	ctx context.Context, from, to Store, progress Progress, edit func(*Tx) error,
) (copied *ledgerv1.Head, _ error) {
	w := to.Writer()
	stored, _, err := w.Begin(ctx)
	defer w.Rollback()
	if err != nil {
		return nil, err
	}
	if len(stored) > 0 {
		return nil, errNotEmpty
	}
	err = from.Snapshot(ctx, func(source Reader) error {
		head, err := readHead(ctx, source)
		if err != nil {
			return err
		}
		if head.GetCommits() == 0 {
			return errNoLedger
		}
		if err := copyLog(ctx, source, w, head, progress); err != nil {
			return err
		}
		for _, table := range Tables {
			put := func(rows []Row) error { return w.Put(ctx, table, rows) }
			if err := scanAll(ctx, source, table, "", approval.After(""), put); err != nil {
				return err
			}
		}
		if stored, err = proto.Marshal(head); err == nil {
			copied, err = finish(ctx, w, stored, edit)
		}
		return err
	})
	return copied, err
}

// copyLog hashes the log again as it goes, so that a damaged one is never passed on as whole.
func copyLog(ctx context.Context, source Reader, w Writer, head *ledgerv1.Head, progress Progress) error {
	var frontier []byte
	for next := int64(0); next < head.GetSize(); progress(next, head.GetSize()) {
		entries, err := readEntries(ctx, source, next, head.GetSize())
		if err != nil {
			return err
		}
		if len(entries) == 0 {
			return fmt.Errorf("the log is damaged: entry %d is missing", next)
		}
		for _, entry := range entries {
			payloadHash := sha256.Sum256(entry.Payload)
			if next < head.GetErased() {
				copy(payloadHash[:], entry.Hashes)
			}
			var hashes []byte
			if hashes, frontier = Grow(frontier, next, entry.Time, payloadHash); entry.Index != next ||
				!bytes.Equal(hashes, entry.Hashes) {
				return fmt.Errorf("the log is damaged at entry %d", next)
			}
			next++
		}
		if err := w.Append(ctx, entries); err != nil {
			return err
		}
	}
	if Root(frontier) != Root(head.GetFrontier()) {
		return errors.New("the log is damaged: its entries do not give its root")
	}
	return nil
}

// finish edits a head and commits it, on a writer that has begun and that no sequencer is using.
func finish(ctx context.Context, w Writer, stored []byte, edit func(*Tx) error) (_ *ledgerv1.Head, err error) {
	defer func() { err = errors.Join(err, aborted(recover())) }()
	tx := newTx(w, approval.Limits{})
	tx.start(ctx, stored)
	tx.Now = time.UnixMicro(tx.Head.GetTime())
	if err := edit(tx); err != nil {
		return nil, err
	}
	_, stored = tx.write()
	if err := w.Commit(ctx, stored, true); err != nil {
		return nil, fmt.Errorf("the change may or may not have been committed, so run the command again: %w", err)
	}
	return tx.Head, nil
}
