package ledger

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"iter"
	"time"

	ledgerv2 "github.com/assent-pdp/assent/gen/assent/ledger/v2"
	"github.com/assent-pdp/assent/pdp/internal/approval"
)

// Progress is told how many of the log's entries have been dealt with.
type Progress func(done, total int64)

// bulkTailBytes is how much of a log that is being copied or rebuilt goes into one run.
const bulkTailBytes = 16 << 20

// startEmpty readies a Tx to take a log from its first entry, under a copy of that log's head.
func (tx *Tx) startEmpty(of *ledgerv2.Head) {
	tx.committed, tx.head = of, of
	tx.editHead().Index = &ledgerv2.Index{}
	tx.tail, tx.Now = newSegment(0, nil), time.UnixMicro(of.GetTime())
	tx.Policy, tx.Clock = activation(of), of.GetClock()
}

// replay indexes an entry of an existing log. isStored says that this store has it already.
func (tx *Tx) replay(e *Entry, isStored bool) error {
	if err := tx.tail.addStored(e); err != nil {
		return err
	}
	if err := tx.tail.activity.addRetained(e); err != nil {
		return err
	}
	if err := tx.appended(e); err != nil {
		return err
	}
	if isStored {
		tx.unwritten = 0
	}
	if tx.tail.bytes >= bulkTailBytes {
		return tx.indexTail()
	}
	return nil
}

// replayLog indexes the whole log of a head, and fails unless it is the log that was written.
func (tx *Tx) replayLog(source Reader, head *ledgerv2.Head, isStored bool, progress Progress) error {
	tx.startEmpty(head)
	for e, err := range verifiedEntries(tx.ctx, source, head, progress) {
		if err == nil {
			err = tx.replay(e, isStored)
		}
		if err != nil {
			return err
		}
	}
	if err := checkRoot(tx.tail.frontier, head); err != nil {
		return err
	}
	return tx.indexTail()
}

func checkRoot(frontier []byte, head *ledgerv2.Head) error {
	if !bytes.Equal(frontier, head.GetFrontier()) {
		return damagedLog("its entries do not give its root")
	}
	return nil
}

// verifiedEntries yields a whole log. It ends with an error if an erased entry's records are not those that a prune
// left. The caller must check the tree, which covers all else.
func verifiedEntries(
	ctx context.Context, source Reader, head *ledgerv2.Head, progress Progress,
) iter.Seq2[*Entry, error] {
	return func(yield func(*Entry, error) bool) {
		vouched := int64(0) // each prune goes on from the one before
		for e, err := range readEntries(ctx, source, Span{To: head.GetSize()}) {
			if err == nil && e.Erased() != (e.Index < head.GetErased()) {
				err = damagedLog("entry %d is not as the last prune left it", e.Index)
			}
			if err == nil {
				err = checkErasure(ctx, source, e, &vouched)
			}
			if !yield(e, err) || err != nil {
				return
			}
			if done := e.Index + 1; done%tailEntries == 0 || done == head.GetSize() {
				progress(done, head.GetSize())
			}
		}
		if vouched < head.GetErased() {
			yield(nil, damagedLog("no entry vouches for the records of entry %d", vouched))
		}
	}
}

// checkErasure reads again the entries that an entry vouches for, if it does.
func checkErasure(ctx context.Context, source Reader, e *Entry, vouched *int64) error {
	value, found := e.record(string(rune(kindErasure)))
	if !found {
		return nil
	}
	erasure, err := decode[ledgerv2.Erasure](value)
	if err != nil {
		return err
	}
	hash := erasureHash{sha256.New()}
	for erased, err := range readEntries(ctx, source, Span{From: *vouched, To: erasure.GetToIndex()}) {
		if err != nil {
			return err
		}
		hash.add(erased)
	}
	if !bytes.Equal(hash.Sum(nil), erasure.GetHash()) {
		return damagedLog("the records of entries %d to %d are not those that a prune left", *vouched,
			erasure.GetToIndex()-1)
	}
	*vouched = erasure.GetToIndex()
	return nil
}

// finish runs a last command on a Tx that beginAlone gave, and commits.
func (tx *Tx) finish(apply func(*Tx) error) (*ledgerv2.Head, error) {
	if err := tx.do(apply); err != nil {
		return nil, err
	}
	encodedHead, err := tx.prepare(tailEntries)
	if err != nil {
		return nil, err
	}
	if err := tx.commit(encodedHead); err != nil {
		return nil, fmt.Errorf("the change may or may not have been committed, so run the command again: %w", err)
	}
	return tx.head, nil
}

// Rebuild derives all indexes from the log again, in one transaction. Servers on the store wait until it is done.
func Rebuild(ctx context.Context, store Store, progress Progress) (*ledgerv2.Head, error) {
	defer store.Writer().Rollback()
	tx, err := beginAlone(ctx, store.Writer())
	if err != nil {
		return nil, err
	}
	if err := tx.write(Batch{ClearIndexes: true}); err != nil {
		return nil, err
	}
	if err := tx.replayLog(tx.writer, tx.committed, true, progress); err != nil {
		return nil, err
	}
	if err := copyNotes(tx, tx.writer); err != nil {
		return nil, err
	}
	return tx.finish(func(*Tx) error { return nil })
}

// copyNotes gives a Tx a store's notes, less any that are damaged. Losing one costs a sign-in, or a notification.
func copyNotes(tx *Tx, source Reader) error {
	for from := ""; ; {
		rows, err := source.Scan(tx.ctx, Notes, from, approval.After(""), 1024)
		if err != nil {
			return unavailable(err)
		}
		if len(rows) == 0 {
			return nil
		}
		for i, row := range rows {
			if _, intact := withoutChecksum(row.Key, row.Value); !intact {
				rows[i].Value = nil
			}
		}
		if err := tx.write(Batch{Table: Notes, Rows: rows}); err != nil {
			return err
		}
		from = rows[len(rows)-1].Key + "\x00"
	}
}
