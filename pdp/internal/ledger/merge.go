package ledger

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	ledgerv2 "github.com/assent-pdp/assent/gen/assent/ledger/v2"
)

// Each indexed tail is a new run, and a lookup visits every run. So runs of like size are merged in the background,
// which keeps their number logarithmic. A merge writes a draft in short steps, between which calls are served.

const (
	mergeWidth = 4
	// pagesPerStep keeps a step's commit short.
	pagesPerStep = 128
	// In the background, a merge pauses after about a millisecond's work. Otherwise calls would wait behind it on a
	// busy processor for 10 ms at each step of theirs, since Go reads the network only that often while it has work.
	postingsPerPause, mergePause = 4096, time.Millisecond
	// abandonedAfter is when another server may take the place of a merge that has stopped.
	abandonedAfter = 10 * time.Second
)

var errOtherMerge = errors.New("another server is merging the index")

func (l *Ledger) tidyAlways(ctx context.Context) {
	var last string
	every(ctx, func() {
		if !l.Healthy() {
			return
		}
		if err := l.tidy(ctx, mergePause); errors.Is(err, ErrDamaged) && err.Error() != last {
			last = err.Error()
			l.config.Logger.Error("the ledger's index cannot be merged", "error", err)
		}
	})
}

// Tidy merges runs, deletes those that were merged and gives free space back, until there is nothing left to do.
func (l *Ledger) Tidy(ctx context.Context) error { return l.tidy(ctx, 0) }

func (l *Ledger) tidy(ctx context.Context, pause time.Duration) error {
	l.tidying.Lock()
	defer l.tidying.Unlock()
	for {
		var err error
		head := l.head.Load()
		switch inputs := nextMerge(head); {
		case len(head.GetIndex().GetObsolete()) > 0:
			err = l.maintain(ctx, (*Tx).deleteObsolete)
		case len(inputs) > 0:
			err = l.merge(ctx, inputs, head.GetErased(), pause)
		case head.GetIndex().GetShrunk() != head.GetErased() && head.GetErased() == head.GetErasable():
			err = l.maintain(ctx, (*Tx).shrink)
		default:
			return nil
		}
		if errors.Is(err, errOtherMerge) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// maintain runs a step that writes to the store itself, so that any error but errOtherMerge must undo it.
func (l *Ledger) maintain(ctx context.Context, step func(*Tx) error) error {
	return l.Do(ctx, Command{Lane: ForEndings, Apply: func(tx *Tx) error {
		err := step(tx)
		if !errors.Is(err, errOtherMerge) {
			tx.fail(err)
		}
		return err
	}})
}

// nextMerge picks the smallest neighbours of like size or, after a prune, a run that has search terms to drop.
func nextMerge(head *ledgerv2.Head) (inputs []*ledgerv2.Run) {
	runs, least := head.GetIndex().GetRuns(), head.GetSize()+1
	length := func(run *ledgerv2.Run) int64 { return run.GetToIndex() - run.GetFromIndex() }
	for i := 0; i+mergeWidth <= len(runs); i++ {
		first, last := runs[i], runs[i+mergeWidth-1]
		if total := last.GetToIndex() - first.GetFromIndex(); length(first) <= 2*length(last) && total < least {
			inputs, least = runs[i:i+mergeWidth], total
		}
	}
	if inputs != nil || head.GetErased() != head.GetErasable() {
		return inputs
	}
	for i, run := range runs {
		if min(head.GetErased(), run.GetToIndex())-max(run.GetErased(), run.GetFromIndex()) > length(run)/4 {
			return runs[i : i+1]
		}
	}
	return nil
}

func (l *Ledger) merge(ctx context.Context, inputs []*ledgerv2.Run, erased int64, pause time.Duration) error {
	readers, keys := make([]*runReader, len(inputs)), int64(0)
	for i, run := range inputs {
		readers[i], keys = &runReader{store: l.store, run: run}, keys+run.GetKeys()
	}
	w := newRunWriter(inputs[0].GetFromIndex(), inputs[len(inputs)-1].GetToIndex(), keys, erased)
	started := false
	step := func(finished bool) error {
		draft, batch, isFirst := proto.CloneOf(w.run), w.takeRows(), !started
		started = true
		return l.maintain(ctx, func(tx *Tx) error { return tx.addToDraft(draft, inputs, batch, isFirst, finished) })
	}
	if err := step(false); err != nil { // which keeps other servers from merging the same runs
		return err
	}

	for _, r := range readers {
		if err := r.advance(ctx); err != nil {
			return err
		}
	}
	for merged := 1; ; merged++ {
		if merged%postingsPerPause == 0 {
			time.Sleep(pause)
		}
		var least *runReader
		for _, r := range readers {
			if r.posting != nil && (least == nil || bytes.Compare(r.posting, least.posting) < 0) {
				least = r
			}
		}
		if least == nil {
			w.finish()
			return step(true)
		}
		if !isErasedTerm(least.posting, erased) {
			w.add(least.posting)
		}
		if err := least.advance(ctx); err != nil {
			return err
		}
		if len(w.rows) == pagesPerStep {
			if err := step(false); err != nil {
				return err
			}
		}
	}
}

func isErasedTerm(posting []byte, erased int64) bool {
	return posting[0] == kindTerm && indexIn(posting)+groupSize <= erased
}

// addToDraft writes a merge's next pages. The last step puts the draft in the place of its inputs.
func (tx *Tx) addToDraft(draft *ledgerv2.Run, inputs []*ledgerv2.Run, pages Batch, isFirst, isLast bool) error {
	stored := tx.head.GetIndex()
	at := slices.IndexFunc(stored.GetRuns(), func(run *ledgerv2.Run) bool { return run.GetId() == inputs[0].GetId() })
	isOurs := stored.GetDraft().GetId() == draft.GetId()
	// A store that only this server writes to can hold a draft only from a merge that was cut short.
	isFree := stored.GetDraft() == nil || !tx.shared ||
		tx.Now.Sub(time.UnixMicro(stored.GetDraftTime())).Abs() > abandonedAfter
	isCurrent := at >= 0 && at+len(inputs) <= len(stored.GetRuns()) && slices.EqualFunc(
		stored.GetRuns()[at:at+len(inputs)], inputs, func(a, b *ledgerv2.Run) bool { return a.GetId() == b.GetId() })
	if !isCurrent || !isOurs && (!isFirst || !isFree) {
		return errOtherMerge
	}

	index := tx.editHead().GetIndex()
	if !isOurs && index.GetDraft() != nil {
		index.Obsolete = append(index.Obsolete, index.GetDraft())
	}
	index.Draft, index.DraftTime = draft, tx.Now.UnixMicro()
	if isLast {
		index.Obsolete = append(index.Obsolete, index.GetRuns()[at:at+len(inputs)]...)
		index.Runs, index.Draft = slices.Replace(index.Runs, at, at+len(inputs), draft), nil
		tx.forgetMergedRuns()
	}
	return tx.write(pages)
}

func (tx *Tx) deleteObsolete() error {
	index := tx.editHead().GetIndex()
	for budget := int64(2 * pagesPerStep); budget > 0 && len(index.GetObsolete()) > 0; {
		run := index.GetObsolete()[0]
		pages := KeyRange{From: runKey(run), To: runKey(run) + lastBound + "\x00", Limit: int(budget)}
		if err := tx.write(Batch{Table: Pages, Trim: pages}); err != nil {
			return err
		}
		budget, run.Pages = budget-run.GetPages(), run.GetPages()-budget
		if run.GetPages() <= 0 {
			index.Obsolete = index.GetObsolete()[1:]
		}
	}
	return nil
}

func (tx *Tx) shrink() error {
	head := tx.editHead()
	more, err := tx.writer.Shrink(tx.ctx)
	if err != nil {
		return unavailable(err)
	}
	if !more {
		head.Index.Shrunk = head.GetErased()
	}
	return nil
}
