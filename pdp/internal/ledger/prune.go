package ledger

import (
	"fmt"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
)

// Prune takes one short step toward erasing the payloads before an index. The first step logs that it will.
// Requests, permits and budgets are records of their own, so no decision changes.
func (tx *Tx) Prune(before int64, by string) {
	if before > tx.Head.GetErasable() {
		tx.EditHead().Erasable = before
		tx.Log("", &assentv1.Event{What: &assentv1.Event_Pruned{Pruned: &assentv1.Pruned{BeforeIndex: before, By: by}}})
	}
	from, to := tx.Head.GetErased(), tx.Head.GetErasable()
	if from == to {
		return
	}

	entries := must(readEntries(tx.ctx, tx.writer, from, to))
	if len(entries) == 0 {
		check(fmt.Errorf("entry %d is missing from the log", from))
	}
	for _, entry := range entries {
		if event, _ := entry.Event(); event.GetReviewEnded() != nil {
			tx.Erase(event.GetReviewId())
		}
		if tx.EditHead().Erased = entry.Index + 1; tx.full() {
			break
		}
	}
	check(tx.writer.Erase(tx.ctx, from, tx.Head.GetErased()))
}
