package ledger

import (
	"context"
	"errors"

	ledgerv1 "github.com/assent-pdp/assent/gen/assent/ledger/v1"
)

const (
	unsealed = ledgerv1.Seal_SEAL_UNSPECIFIED
	moving   = ledgerv1.Seal_SEAL_MOVING
	moved    = ledgerv1.Seal_SEAL_MOVED
	arriving = ledgerv1.Seal_SEAL_ARRIVING
)

// stage is where a ledger stands in which move.
type stage struct {
	seal ledgerv1.Seal
	move string
}

func stageOf(head *ledgerv1.Head) stage { return stage{head.GetSeal(), head.GetMoveId()} }

var errOvertaken = errors.New("another move of this ledger has begun meanwhile")

// Move copies a ledger, whole, to an empty store, and seals the original. Servers that are still on
// the original stop answering. A move that was cut short is finished by running it again.
//
// The copy is committed sealed, and is unsealed only once the original is sealed for good in its
// name. So however moves overlap or fail, at most one store can be served.
func Move(ctx context.Context, from, to Store, progress Progress) (*ledgerv1.Head, error) {
	original, err := readHead(ctx, from)
	if err != nil {
		return nil, err
	}
	copied, err := readHead(ctx, to)
	if err != nil {
		return nil, err
	}
	id := original.GetMoveId()
	switch {
	case stageOf(copied) == stage{arriving, id} && original.GetSeal() != unsealed: // only the last steps are left
	case original.GetSeal() != moving && sealed(original) != nil:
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

func copyForMove(ctx context.Context, from, to Store, was stage, id string, progress Progress) error {
	if _, err := advance(ctx, from, was, stage{moving, id}); err != nil {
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
func advance(ctx context.Context, store Store, from, to stage) (*ledgerv1.Head, error) {
	stored, _, err := store.Writer().Begin(ctx)
	defer store.Writer().Rollback()
	if err != nil {
		return nil, err
	}
	return finish(ctx, store.Writer(), stored, step(from, to))
}

func step(from, to stage) func(*Tx) error {
	return func(tx *Tx) error {
		if stageOf(tx.Head) != from {
			return errOvertaken
		}
		head := tx.EditHead()
		head.Seal, head.MoveId = to.seal, to.move
		return nil
	}
}
