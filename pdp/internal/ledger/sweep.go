package ledger

import (
	"cmp"
	"context"
	"time"

	"github.com/assent-pdp/assent/pdp/internal/approval"
)

const (
	// pollEvery is how soon an expiry is committed, and another server's commit seen if its hint is lost.
	pollEvery = 250 * time.Millisecond
	// sweepSize keeps a sweep's commit short, so that calls are served between them.
	sweepSize = 128
)

func (l *Ledger) sweepAlways(ctx context.Context) {
	ticker := time.NewTicker(pollEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			if l.Sweep(ctx) != nil {
				_ = l.probe(ctx) // so that health follows the store even if nobody calls
			}
		case <-ctx.Done():
			return
		}
	}
}

// Sweep commits the reminders and endings that time and new policies have brought about.
func (l *Ledger) Sweep(ctx context.Context) error {
	soon, cancel := context.WithTimeout(ctx, l.config.StallAfter)
	head, err := l.Head(soon)
	cancel()
	if err = cmp.Or(err, sealed(head)); err != nil {
		return err
	}
	// The index is in order of activation, so this takes in every live review of an earlier one.
	to := dueIndex + approval.Ordinal(head.GetActivation()) + approval.Ordinal(l.Now().UnixMicro()+1)
	return scanAll(ctx, l.store, Listings, dueIndex, to, func(rows []Row) error {
		for len(rows) > 0 {
			var swept int
			err := l.Do(ctx, Command{Lane: ForEndings, Apply: func(tx *Tx) error {
				for swept = 0; swept < min(len(rows), sweepSize) && !tx.full(); swept++ {
					tx.Sweep(rows[swept].Key[len(dueIndex)+2*orderSize:])
				}
				return nil
			}})
			if err != nil {
				return err
			}
			rows = rows[swept:]
		}
		return nil
	})
}
