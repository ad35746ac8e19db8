package service

import (
	"context"
	"slices"
	"time"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/ledger"
)

// retentionName stands in the log where an admin's id would.
const retentionName = "retention"

// retentionPage is how many events are read at once.
const retentionPage = 256

// retention prunes the entries that are older than keep. Every replica may run one.
type retention struct {
	ledger  *ledger.Ledger
	keep    time.Duration
	started time.Duration // by the ledger's uptime

	jumps      []*assentv1.Event // the clock's, oldest first
	jumpsRead  int64             // how many the ledger had logged by then
	scanned    int64             // where the search for them stopped
	generation int64
}

// period is the time between prunes, and the time in which a wrong clock can be put right before it erases anything.
func (r *retention) period() time.Duration { return min(r.keep/10, time.Hour) }

func (s *Service) retain(r *retention) {
	due := r.started + r.period()
	s.everyPoll(func() {
		now := s.ledger.Uptime()
		if now < due {
			return
		}
		wait, err := r.prune(s.life)
		if s.life.Err() != nil {
			return
		}
		if err != nil {
			wait = min(r.period(), time.Minute)
		}
		due = now + wait
		if last := s.retentionError.Swap(&err); err != nil && (last == nil || *last == nil) {
			s.config.Logger.Error("old entries could not be pruned", "error", err)
		}
	})
}

// prune erases what is old enough, and says how long to wait for the next.
func (r *retention) prune(ctx context.Context) (wait time.Duration, _ error) {
	// A command sees a time whose jump, if any, has been logged.
	var (
		now, lastJump time.Time
		jumps         int64
	)
	err := r.ledger.Do(ctx, ledger.Command{Lane: ledger.ForEndings, DeferLog: true, Apply: func(tx *ledger.Tx) error {
		now, lastJump, jumps = tx.Now, tx.Clock.GetLastJump().GetTime().AsTime(), tx.Clock.GetJumps()
		return nil
	}})
	if err != nil {
		return 0, err
	}
	if steady := now.Sub(lastJump); jumps > 0 && steady < r.period() {
		return r.period() - max(steady, 0), nil
	}
	if err := r.readJumps(ctx, jumps); err != nil {
		return 0, err
	}
	before := r.cutoff(now)
	if worth, err := r.hasWork(ctx, before); err != nil || !worth {
		return r.period(), err
	}
	for {
		erased, target, err := r.ledger.Prune(ctx, before, retentionName, time.Minute)
		if err != nil || erased == target {
			return r.period(), err
		}
	}
}

// readJumps finds the jumps in the log, since the head names only the last. Erased ones are before all that is left.
func (r *retention) readJumps(ctx context.Context, logged int64) error {
	head := r.ledger.LastHead()
	if head.GetGeneration() != r.generation { // the log has gone back
		r.jumps, r.jumpsRead, r.scanned, r.generation = nil, 0, 0, head.GetGeneration()
	}
	if logged == r.jumpsRead {
		return nil
	}
	from := max(r.scanned, head.GetErased())
	unread := ledger.Span{From: from, To: head.GetSize(), NotableOnly: true}
	for event, err := range r.ledger.AllEvents(ctx, unread, retentionPage) {
		if err != nil {
			return err
		}
		r.scanned = event.GetIndex() + 1
		if event.GetClockJumped() != nil {
			r.jumps = append(r.jumps, event)
		}
	}
	r.jumpsRead = logged
	return nil
}

// cutoff goes back from now by keep, and counts no jump as time that has passed. It is never later than any time that
// the clock has shown since, so no younger entry is dated before it.
func (r *retention) cutoff(now time.Time) time.Time {
	at, left, earliest := now, r.keep, now.Add(-r.keep)
	for _, jump := range slices.Backward(r.jumps) {
		after := jump.GetTime().AsTime()
		if at.Sub(after) >= left {
			break
		}
		if after.Before(earliest) {
			earliest = after
		}
		at, left = after.Add(-jump.GetClockJumped().GetBy().AsDuration()), left-max(at.Sub(after), 0)
	}
	return slices.MinFunc([]time.Time{earliest, at.Add(-left)}, time.Time.Compare)
}

// hasWork says no if a prune would only replace the entries of earlier ones with its own.
func (r *retention) hasWork(ctx context.Context, before time.Time) (bool, error) {
	head := r.ledger.LastHead()
	if head.GetErased() < head.GetErasable() { // one was cut short
		return true, nil
	}
	end, err := r.ledger.Prunable(ctx, before)
	if err != nil {
		return false, err
	}
	for event, err := range r.ledger.AllEvents(ctx, ledger.Span{From: head.GetErased(), To: end}, retentionPage) {
		if err != nil {
			return false, err
		}
		erasedMeanwhile := event.GetWhat() == nil
		if !erasedMeanwhile && event.GetRetained() == nil && event.GetPruned().GetBy() != retentionName {
			return true, nil
		}
	}
	return false, nil
}
