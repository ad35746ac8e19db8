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

	// Deferred entries are written with the next commit. They get a commit of their own after this long, or
	// when there are this many.
	flushAfter = 5 * time.Millisecond
	maxPending = 512
)

// sequencer is the one goroutine that writes.
type sequencer struct {
	*Ledger
	tx *Tx

	pending      []pendingEntry // entries of commands that have been answered
	pendingBytes int
	flushTimer   *time.Timer // fires when they must be written
	unknown      *unknownCommit

	applied  int // how many commands of the group had their turn
	watchdog *time.Timer
}

// unknownCommit is a commit that may or may not have landed. It held the first count pending entries.
type unknownCommit struct {
	count int
	last  Entry
}

func newSequencer(l *Ledger) *sequencer {
	s := &sequencer{Ledger: l, tx: newTx(l.store.Writer(), l.config.Limits), flushTimer: time.NewTimer(time.Hour)}
	s.watchdog = time.AfterFunc(time.Hour, func() { close(*l.stalled.Load()) })
	s.flushTimer.Stop()
	s.watchdog.Stop()
	return s
}

func (s *sequencer) run(ctx context.Context) error {
	group := make([]*queuedCommand, 0, maxGroup)
	for {
		select {
		case first := <-s.queue:
			runtime.Gosched() // on one core, this lets callers who are ready join the group
			s.serve(s.gather(append(group, first)))
		case <-s.flushTimer.C:
			_ = s.flush() // a failure is logged, and tried again
		case <-ctx.Done():
			for len(s.queue) > 0 {
				s.serve(s.gather(group))
			}
			if err := s.flush(); err != nil {
				return fmt.Errorf("%d answered checks could not be logged: %w", len(s.pending), err)
			}
			return nil
		}
	}
}

func (s *sequencer) gather(group []*queuedCommand) []*queuedCommand {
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
func (s *sequencer) serve(group []*queuedCommand) {
	defer clear(group)
	group = slices.DeleteFunc(group, func(t *queuedCommand) bool { return t.abandoned.Load() })
	if len(group) == 0 {
		return
	}

	// While the store is failing, no more entries may be deferred: every command must commit or fail.
	err := errMustCommit
	if !s.failing.Load() && !slices.ContainsFunc(group, func(t *queuedCommand) bool { return !t.DeferLog }) {
		err = s.useStore(func(ctx context.Context) error { return s.applyReadOnly(ctx, group) })
	}
	if errors.Is(err, errMustCommit) {
		err = s.useStore(func(ctx context.Context) error { return s.commit(ctx, group) })
	}

	if len(group) > 1 && errors.As(err, new(rolledBack)) {
		for i := range group { // so that one bad command fails alone
			s.serve(group[i : i+1])
		}
		return
	}
	var rest []*queuedCommand
	if err == nil {
		group, rest = group[:s.applied], group[s.applied:]
	}
	for _, t := range group {
		if err != nil {
			t.result = unavailable(err)
		}
		close(t.done)
	}
	if len(s.pending) >= maxPending || s.pendingBytes >= maxGroupBytes {
		_ = s.flush()
	}
	s.serve(rest)
}

// rolledBack is a failure after which nothing was written, and that one command may have caused.
type rolledBack struct{ error }

// useStore runs one use of the store under the watchdog. If it fails, all caches are dropped.
func (s *sequencer) useStore(use func(context.Context) error) (err error) {
	ctx, cancel := context.Background(), func() {}
	if s.store.Shared() { // a network can hang for ever; a disk cannot be interrupted anyway
		ctx, cancel = context.WithTimeout(ctx, 2*s.config.StallAfter)
	}
	s.watchdog.Reset(s.config.StallAfter)
	defer func() {
		cancel()
		if cause := aborted(recover()); cause != nil {
			err = rolledBack{cause}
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
		s.flushTimer.Reset(50 * flushAfter) // try again even if nobody calls
	case s.failing.Swap(false):
		s.config.Logger.Info("the ledger's store works again")
	}
}

// applyReadOnly applies commands that defer their entries without taking the store's lock. The first change aborts it.
func (s *sequencer) applyReadOnly(ctx context.Context, group []*queuedCommand) error {
	head, now, err := s.tx.writer.Head(ctx)
	if err != nil {
		return err
	}
	s.start(ctx, head, now)
	s.tx.readOnly = true
	s.apply(group)

	if len(s.pending) == 0 && len(s.tx.entries) > 0 {
		s.flushTimer.Reset(flushAfter)
		s.hasPending.Store(true)
	}
	for _, d := range s.tx.entries {
		s.pending, s.pendingBytes = append(s.pending, d), s.pendingBytes+len(d.payload)
	}
	if len(s.pending) == 0 {
		s.tx.trim() // otherwise their requests are about to be needed again
	}
	return nil
}

// flush writes the pending entries. With none, it finds out whether a failing store has recovered.
func (s *sequencer) flush() error {
	if len(s.pending) == 0 && !s.failing.Load() {
		return nil
	}
	return s.useStore(func(ctx context.Context) error { return s.commit(ctx, nil) })
}

func (s *sequencer) commit(ctx context.Context, group []*queuedCommand) error {
	tx := s.tx
	head, now, err := tx.writer.Begin(ctx)
	if err != nil {
		return err
	}
	s.start(ctx, head, now)
	if err := s.resolveUnknownCommit(ctx); err != nil {
		return err
	}
	for _, d := range s.pending {
		tx.entries = append(tx.entries, d)
		tx.Requests.Expect(d.request)
	}
	s.apply(group)

	if len(tx.entries) == 0 && !tx.changed && !s.failing.Load() {
		tx.writer.Rollback()
		tx.trim()
		return nil
	}
	notableEnd := tx.Head.GetNotableEnd()
	entries, head := tx.write()
	if err := tx.writer.Commit(ctx, head, tx.Head.GetNotableEnd() > notableEnd); err != nil {
		if len(s.pending) > 0 {
			s.unknown = &unknownCommit{count: len(s.pending), last: entries[len(s.pending)-1]}
		}
		return err
	}
	tx.committed(head)
	s.publish(tx.committedHead)
	s.dropPending(len(s.pending))
	return nil
}

func (s *sequencer) start(ctx context.Context, head []byte, storeTime time.Time) {
	if s.tx.start(ctx, head) {
		s.publish(s.tx.committedHead)
	}
	check(sealed(s.tx.Head))
	s.tx.Now = s.clock(storeTime, max(s.tx.Head.GetTime(), s.tx.Now.UnixMicro()))
}

func (s *sequencer) apply(group []*queuedCommand) {
	for _, t := range group {
		if t.Expect != nil {
			t.Expect(s.tx)
		}
	}
	for s.applied = 0; s.applied < len(group) && !s.tx.full(); s.applied++ {
		group[s.applied].result = group[s.applied].Apply(s.tx)
	}
}

// resolveUnknownCommit looks in the log for pending entries that may have landed, so that none is written twice.
func (s *sequencer) resolveUnknownCommit(ctx context.Context) error {
	if s.unknown == nil {
		return nil
	}
	last := s.unknown.last
	err := s.tx.writer.Entries(ctx, Span{From: last.Index, To: last.Index + 1, Limit: 1}, func(found Entry) bool {
		if bytes.Equal(found.Hashes, last.Hashes) {
			s.dropPending(s.unknown.count)
		}
		return false
	})
	if err == nil {
		s.unknown = nil
	}
	return err
}

func (s *sequencer) dropPending(count int) {
	for _, d := range s.pending[:count] {
		s.pendingBytes -= len(d.payload)
	}
	s.pending = slices.Delete(s.pending, 0, count)
	s.hasPending.Store(len(s.pending) > 0)
}
