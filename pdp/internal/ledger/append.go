package ledger

import (
	"cmp"
	"context"
	"slices"
	"time"

	ledgerv2 "github.com/assent-pdp/assent/gen/assent/ledger/v2"
	"github.com/assent-pdp/assent/pdp/internal/approval"
)

// A commit writes only its entries, the head, and the rows of any reviews and grants that it changed. The other
// indexes are written once the log's tail has grown to one of these sizes.
// Until then each server holds the tail in memory.
const (
	tailEntries = 4096
	tailBytes   = 4 << 20
	tailRows    = 256
	tailCounts  = 256 // of tools and hours, each of which takes a query

	// Commits this small compress badly, so their blocks are joined when they are indexed.
	smallBlockBytes = 8 << 10
)

// start readies the Tx for a head that the store has just given, and reads the entries that it has not seen.
func (tx *Tx) start(ctx context.Context, head *ledgerv2.Head) error {
	tx.ctx, tx.loaded = ctx, 0
	if head == tx.committed && tx.tail != nil {
		return nil
	}
	before := tx.committed
	if head.GetErased() != before.GetErased() || head.GetGeneration() != before.GetGeneration() ||
		head.GetClock().GetJumps() != before.GetClock().GetJumps() {
		tx.forget()
	}
	tx.committed, tx.head = head, head
	tx.Policy, tx.Clock = activation(head), head.GetClock()
	tx.forgetMergedRuns()

	tailBefore := tx.tail
	added, err := tx.loadTail()
	if err != nil {
		return err
	}
	if len(added) == len(tx.tail.entries) {
		tx.rows = 0
	}
	if tx.tail != tailBefore {
		tx.caches.noteGap()
	}
	for i := range added {
		tx.caches.dropChangedBy(&added[i])
		if i == 0 || added[i].Time != added[i-1].Time { // each commit has its own time
			tx.rows++
		}
		if err := added[i].eachReview(tx.onReview); err != nil {
			return err
		}
	}
	return nil
}

// forget drops all that was held in memory, after a failure or when the log has changed beneath it.
func (tx *Tx) forget() {
	tx.head, tx.tail, tx.blocks, tx.unwritten = tx.committed, nil, nil, 0
	tx.caches.clear()
}

// do runs a command that cannot be refused, and appends its entries.
func (tx *Tx) do(apply func(*Tx) error) error {
	result, err := tx.run(apply)
	if err != nil {
		return err
	}
	if result != nil {
		return result
	}
	return tx.append(tx.entries)
}

// append gives entries their places at the end of the log, where later commands find their records.
func (tx *Tx) append(entries []stagedEntry) error {
	for _, e := range entries {
		e.Index, e.Time = tx.tail.end(), tx.Now.UnixMicro()
		if err := tx.tail.add(e.Entry, e.summary); err != nil {
			return err
		}
		if err := tx.appended(&e.Entry); err != nil {
			return err
		}
	}
	return nil
}

// appended brings the head and the rows of reviews and grants up to date with the tail's last entry.
func (tx *Tx) appended(e *Entry) error {
	head := tx.editHead()
	head.Size = e.Index + 1
	if e.notable {
		head.NotableEnd = head.GetSize()
	}
	tx.unwritten++
	tx.cacheGrants(e)
	var rows Batch
	reviewErr := e.eachReview(func(r *approval.Review) {
		rows.Reviews = append(rows.Reviews, reviewRow(r, e.Index))
		tx.onReview(r)
	})
	grantErr := e.eachGrant(func(g *approval.Grant) { rows.Grants = append(rows.Grants, grantRow(g)) })
	if err := cmp.Or(reviewErr, grantErr); err != nil || len(rows.Reviews)+len(rows.Grants) == 0 {
		return err
	}
	return tx.write(rows)
}

func (tx *Tx) write(batch Batch) error {
	if err := tx.writer.Write(tx.ctx, batch); err != nil {
		return unavailable(err)
	}
	return nil
}

// writeEntries writes entries as new blocks, in place of those that hold the first replaced of them.
func (tx *Tx) writeEntries(entries []Entry, replaced int) error {
	if len(entries) == 0 {
		return nil
	}
	blocks, err := pack(entries)
	if err != nil {
		return err
	}
	from := entries[0].Index
	return tx.write(Batch{Replace: Span{From: from, To: from + int64(replaced)}, Blocks: blocks})
}

func (tx *Tx) writeTail() error {
	if tx.unwritten == 0 {
		return nil
	}
	entries := tx.tail.entries[len(tx.tail.entries)-tx.unwritten:]
	tx.unwritten, tx.rows = 0, tx.rows+1
	return tx.writeEntries(entries, 0)
}

// indexTail stores the tail's entries and their indexes, and starts a new tail.
func (tx *Tx) indexTail() error {
	tail := tx.tail
	if len(tail.entries) == 0 {
		return nil
	}
	var err error
	if tx.rows > 1 && tail.bytes/tx.rows < smallBlockBytes {
		err = tx.writeEntries(tail.entries, len(tail.entries)-tx.unwritten)
	} else {
		err = tx.writeTail()
	}
	if err != nil {
		return err
	}

	w := newRunWriter(tail.from, tail.end(), int64(len(tail.latest)+len(tail.charges)), tx.head.GetErased())
	for _, posting := range tail.sortedPostings() {
		w.add([]byte(posting))
	}
	w.finish()
	if err := tx.write(w.takeRows()); err != nil {
		return err
	}
	if err := tx.storeActivity(); err != nil {
		return err
	}
	index := tx.editHead().GetIndex()
	index.Size, index.Frontier, index.Runs = tail.end(), tail.frontier, append(index.Runs, w.run)
	tx.tail, tx.unwritten, tx.rows = tail.next(), 0, 0
	return nil
}

// prepare writes all but the head, and gives that. maxTail is how many entries may stay unindexed.
func (tx *Tx) prepare(maxTail int) (encodedHead []byte, err error) {
	tail := tx.tail
	if len(tail.entries) >= maxTail || tail.bytes >= tailBytes || tx.rows >= tailRows ||
		len(tail.activity) >= tailCounts {
		err = tx.indexTail()
	} else {
		err = tx.writeTail()
	}
	if err != nil {
		return nil, err
	}
	head := tx.editHead()
	head.Time, head.Frontier = tx.Now.UnixMicro(), slices.Clone(tx.tail.frontier)
	head.Commits++
	return encodeHead(head)
}

// commit makes the head that prepare gave the committed one.
func (tx *Tx) commit(encodedHead []byte) error {
	notable := tx.head.GetNotableEnd() > tx.committed.GetNotableEnd()
	if err := tx.writer.Commit(tx.ctx, encodedHead, notable); err != nil {
		return unavailable(err)
	}
	tx.committed = tx.head
	return nil
}

// beginAlone begins a transaction on a store that no sequencer of this process is using. The caller must roll it back.
func beginAlone(ctx context.Context, w Writer) (*Tx, error) {
	stored, _, err := w.Begin(ctx)
	if err != nil {
		return nil, unavailable(err)
	}
	head, err := decodeHead(stored)
	if err != nil {
		return nil, err
	}
	tx := newTx(w, approval.Limits{})
	tx.ctx, tx.committed, tx.head, tx.Now = ctx, head, head, time.UnixMicro(head.GetTime())
	return tx, nil
}
