package ledger

import (
	"context"
	"errors"
	"time"

	ledgerv2 "github.com/assent-pdp/assent/gen/assent/ledger/v2"
)

const (
	unsealed = ledgerv2.Seal_SEAL_UNSPECIFIED
	draining = ledgerv2.Seal_SEAL_DRAINING
	moving   = ledgerv2.Seal_SEAL_MOVING
	moved    = ledgerv2.Seal_SEAL_MOVED
	arriving = ledgerv2.Seal_SEAL_ARRIVING
)

// stage is where a ledger stands in which move.
type stage struct {
	seal ledgerv2.Seal
	move string
}

func stageOf(head *ledgerv2.Head) stage { return stage{head.GetSeal(), head.GetMoveId()} }

var errOvertaken = errors.New("this move has been aborted, or another has begun meanwhile")

// Move copies a ledger, whole, to an empty store, and seals the original. Servers that are still on
// the original stop answering. A move that was cut short is finished by running it again.
//
// The copy is committed sealed, and is unsealed only once the original is sealed for good in its
// name. So however moves overlap or fail, at most one store can be served.
func Move(ctx context.Context, from, to Store, progress Progress) (*ledgerv2.Head, error) {
	original, err := ReadHead(ctx, from)
	if err != nil {
		return nil, err
	}
	copied, err := ReadHead(ctx, to)
	if err != nil {
		return nil, err
	}
	id := original.GetMoveId()
	switch {
	case stageOf(copied) == stage{arriving, id} && original.GetSeal() != unsealed: // only the last steps are left
	case original.GetSeal() != moving && original.GetSeal() != draining && sealed(original) != nil:
		return nil, sealed(original)
	case copied.GetCommits() > 0:
		return nil, errNotEmpty
	case original.GetCommits() == 0:
		return nil, errNoLedger
	default:
		id = newID("")
		if err := copyForMove(ctx, from, to, stageOf(original), id, progress); err != nil {
			return nil, err
		}
	}

	ctx = context.WithoutCancel(ctx)
	if original.GetSeal() != moved {
		if _, err := advance(ctx, from, stage{moving, id}, stage{moved, id}); err != nil {
			return nil, err
		}
	}
	return advance(ctx, to, stage{arriving, id}, stage{})
}

// AbortMove unseals the original of a move that has not handed over to its copy. It needs no word from the other store:
// only an original that is sealed for good lets its copy be unsealed. A move that is still running fails.
func AbortMove(ctx context.Context, from Store) (*ledgerv2.Head, error) {
	original, err := ReadHead(ctx, from)
	if err != nil {
		return nil, err
	}
	switch original.GetSeal() {
	case draining, moving:
		return advance(ctx, from, stageOf(original), stage{})
	case unsealed:
		return nil, errors.New("this ledger is not being moved, so there is nothing to abort")
	case moved:
		return nil, errors.New("it is too late to abort, since this ledger has handed over to its copy: " +
			"serve that one, after running `assent ledger copy` again if it did not finish")
	default:
		return nil, sealed(original)
	}
}

// drainFor gives running servers time to log the checks that they have answered.
const drainFor = 2 * pollEvery

func copyForMove(ctx context.Context, from, to Store, was stage, id string, progress Progress) error {
	if _, err := advance(ctx, from, was, stage{draining, id}); err != nil {
		return err
	}
	time.Sleep(drainFor)
	if _, err := advance(context.WithoutCancel(ctx), from, stage{draining, id}, stage{moving, id}); err != nil {
		return err
	}
	_, err := copyLedger(ctx, from, to, progress, step(stage{moving, id}, stage{arriving, id}))
	if err != nil { // even if the copy was committed, it stays sealed
		_, undoErr := advance(context.WithoutCancel(ctx), from, stage{moving, id}, stage{})
		return errors.Join(err, undoErr)
	}
	return nil
}

// advance takes a store from one stage to another, if it is still at the first.
func advance(ctx context.Context, store Store, from, to stage) (*ledgerv2.Head, error) {
	defer store.Writer().Rollback()
	tx, err := beginAlone(ctx, store.Writer())
	if err != nil {
		return nil, err
	}
	if err := tx.start(ctx, tx.committed); err != nil {
		return nil, err
	}
	return tx.finish(step(from, to))
}

func step(from, to stage) func(*Tx) error {
	return func(tx *Tx) error {
		if stageOf(tx.head) != from {
			return errOvertaken
		}
		head := tx.editHead()
		head.Seal, head.MoveId = to.seal, to.move
		return nil
	}
}
