package ledger

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"
)

const (
	// A group is whatever is waiting, up to these bounds. There is no timer.
	maxGroup      = 256
	maxGroupBytes = 4 << 20

	// The entries of quiet commands ride with the next commit, or get their own after this long or this many.
	owedFor = 5 * time.Millisecond
	maxOwed = 512
)

// sequencer is the one goroutine that writes.
type sequencer struct {
	*Ledger
	tx *Tx

	owed      []draft // entries of commands that have been answered
	owedBytes int
	payday    *time.Timer // fires when they must be written
	doubt     *doubt

	applied  int // how many commands of the group had their turn
	watchdog *time.Timer
}

// doubt remembers a commit of unknown outcome that carried the first count owed entries.
type doubt struct {
	count int
	last  Entry
}

func newSequencer(l *Ledger) *sequencer {
	s := &sequencer{Ledger: l, tx: newTx(l.store.Writer(), l.config.Limits), payday: time.NewTimer(time.Hour)}
	s.watchdog = time.AfterFunc(time.Hour, func() { close(*l.stalled.Load()) })
	s.payday.Stop()
	s.watchdog.Stop()
	return s
}

func (s *sequencer) run(ctx context.Context) error {
	group := make([]*ticket, 0, maxGroup)
	for {
		select {
		case first := <-s.queue:
			runtime.Gosched() // on one core, this lets callers who are ready join the group
			s.serve(s.gather(append(group, first)))
		case <-s.payday.C:
			_ = s.pay() // a failure is logged, and tried again
		case <-ctx.Done():
			for len(s.queue) > 0 {
				s.serve(s.gather(group))
			}
			if err := s.pay(); err != nil {
				return fmt.Errorf("%d answered checks could not be logged: %w", len(s.owed), err)
			}
			return nil
		}
	}
}

func (s *sequencer) gather(group []*ticket) []*ticket {
	for size := 0; len(s.queue) > 0 && len(group) < maxGroup && size < maxGroupBytes; {
		t := <-s.queue
		group, size = append(group, t), size+t.Size
	}
	for _, t := range group {
		s.queuedBytes.Add(-int64(t.Size))
	}
	return group
}

// serve answers a group, only after its commit. A crash before the commit leaves approvals unspent;
// a crash after it leaves permits that the same attempts can fetch again.
func (s *sequencer) serve(group []*ticket) {
	defer clear(group)
	group = slices.DeleteFunc(group, func(t *ticket) bool { return t.abandoned.Load() })
	if len(group) == 0 {
		return
	}

	// While entries cannot be written, no more may be owed: every command must commit or fail.
	err := errMustCommit
	if !s.failing.Load() && !slices.ContainsFunc(group, func(t *ticket) bool { return !t.Quiet }) {
		err = s.guarded(func(ctx context.Context) error { return s.peek(ctx, group) })
	}
	if errors.Is(err, errMustCommit) {
		err = s.guarded(func(ctx context.Context) error { return s.commit(ctx, group) })
	}

	if len(group) > 1 && errors.As(err, new(rolledBack)) {
		for i := range group { // so that one bad command fails alone
			s.serve(group[i : i+1])
		}
		return
	}
	var rest []*ticket
	if err == nil {
		group, rest = group[:s.applied], group[s.applied:]
	}
	for _, t := range group {
		if err != nil {
			t.result = unavailable(err)
		}
		close(t.done)
	}
	if len(s.owed) >= maxOwed || s.owedBytes >= maxGroupBytes {
		_ = s.pay()
	}
	s.serve(rest)
}

// rolledBack is a failure after which nothing was written, and that one command may have caused.
type rolledBack struct{ error }

// guarded runs one use of the store: under the watchdog, and forgetting all that is cached if it fails.
func (s *sequencer) guarded(use func(context.Context) error) (err error) {
	ctx, cancel := context.Background(), func() {}
	if s.store.Shared() { // a network can hang for ever; a disk cannot be interrupted anyway
		ctx, cancel = context.WithTimeout(ctx, 2*s.config.StallAfter)
	}
	s.watchdog.Reset(s.config.StallAfter)
	defer func() {
		cancel()
		if fault := aborted(recover()); fault != nil {
			err = rolledBack{fault}
		}
		if err != nil {
			s.tx.forget()
			s.tx.writer.Rollback()
		}
		if !s.watchdog.Stop() {
			<-*s.stalled.Load()
			s.stalled.Store(new(make(chan struct{})))
		}
		s.noteHealth(err)
	}()
	return use(ctx)
}

func (r rolledBack) Unwrap() error { return r.error }

func (s *sequencer) noteHealth(err error) {
	switch {
	case errors.Is(err, errMustCommit):
	case err != nil:
		if !s.failing.Swap(true) {
			s.config.Logger.Error("the ledger cannot use its store", "error", err)
		}
		s.payday.Reset(50 * owedFor) // try again even if nobody calls
	case s.failing.Swap(false):
		s.config.Logger.Info("the ledger's store works again")
	}
}

// peek applies quiet commands without taking the store's lock. The first change aborts it.
func (s *sequencer) peek(ctx context.Context, group []*ticket) error {
	head, now, err := s.tx.writer.Head(ctx)
	if err != nil {
		return err
	}
	s.start(ctx, head, now)
	s.tx.readOnly = true
	s.apply(group)

	if len(s.owed) == 0 && len(s.tx.drafts) > 0 {
		s.payday.Reset(owedFor)
		s.owing.Store(true)
	}
	for _, d := range s.tx.drafts {
		s.owed, s.owedBytes = append(s.owed, d), s.owedBytes+len(d.payload)
	}
	if len(s.owed) == 0 {
		s.tx.trim() // otherwise their requests are about to be needed again
	}
	return nil
}

// pay writes the entries that are owed. With none, it finds out whether a failing store has recovered.
func (s *sequencer) pay() error {
	if len(s.owed) == 0 && !s.failing.Load() {
		return nil
	}
	return s.guarded(func(ctx context.Context) error { return s.commit(ctx, nil) })
}

func (s *sequencer) commit(ctx context.Context, group []*ticket) error {
	tx := s.tx
	head, now, err := tx.writer.Begin(ctx)
	if err != nil {
		return err
	}
	s.start(ctx, head, now)
	if err := s.resolveDoubt(ctx); err != nil {
		return err
	}
	for _, d := range s.owed {
		tx.drafts = append(tx.drafts, d)
		tx.Requests.Expect(d.request)
	}
	s.apply(group)

	if len(tx.drafts) == 0 && !tx.changed && !s.failing.Load() {
		tx.writer.Rollback()
		tx.trim()
		return nil
	}
	newsEnd := tx.Head.GetNewsEnd()
	entries, head := tx.seal()
	if err := tx.writer.Commit(ctx, head, tx.Head.GetNewsEnd() > newsEnd); err != nil {
		if len(s.owed) > 0 {
			s.doubt = &doubt{count: len(s.owed), last: entries[len(s.owed)-1]}
		}
		return err
	}
	tx.committed(head)
	s.publish(tx.committedHead)
	s.settleOwed(len(s.owed))
	return nil
}

func (s *sequencer) start(ctx context.Context, head []byte, storeTime time.Time) {
	if s.tx.start(ctx, head) {
		s.publish(s.tx.committedHead)
	}
	check(sealed(s.tx.Head))
	s.tx.Now = s.clock(storeTime, max(s.tx.Head.GetTime(), s.tx.Now.UnixMicro()))
}

func (s *sequencer) apply(group []*ticket) {
	for _, t := range group {
		if t.Expect != nil {
			t.Expect(s.tx)
		}
	}
	for s.applied = 0; s.applied < len(group) && !s.tx.full(); s.applied++ {
		group[s.applied].result = group[s.applied].Apply(s.tx)
	}
}

// resolveDoubt looks in the log for owed entries that may have landed, so that none is written twice.
func (s *sequencer) resolveDoubt(ctx context.Context) error {
	if s.doubt == nil {
		return nil
	}
	last := s.doubt.last
	err := s.tx.writer.Entries(ctx, Span{From: last.Index, To: last.Index + 1, Limit: 1}, func(found Entry) bool {
		if bytes.Equal(found.Hashes, last.Hashes) {
			s.settleOwed(s.doubt.count)
		}
		return false
	})
	if err == nil {
		s.doubt = nil
	}
	return err
}

func (s *sequencer) settleOwed(count int) {
	for _, d := range s.owed[:count] {
		s.owedBytes -= len(d.payload)
	}
	s.owed = slices.Delete(s.owed, 0, count)
	s.owing.Store(len(s.owed) > 0)
}
