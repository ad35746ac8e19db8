package ledger

import (
	"cmp"
	"context"
	"iter"
	"sync"
	"time"

	ledgerv2 "github.com/assent-pdp/assent/gen/assent/ledger/v2"
	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
)

// signal wakes all who wait on it, and costs nothing while nobody does.
type signal struct {
	mu   sync.Mutex
	next chan struct{}
}

func (s *signal) wait() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil {
		s.next = make(chan struct{})
	}
	return s.next
}

func (s *signal) fire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next != nil {
		close(s.next)
		s.next = nil
	}
}

// Head reads the committed head from the store. The caller must not change it.
func (l *Ledger) Head(ctx context.Context) (*ledgerv2.Head, error) {
	head, err := ReadHead(ctx, l.store)
	if err == nil {
		l.publish(head)
	}
	return head, err
}

// publish makes a committed head known, unless a later one is.
func (l *Ledger) publish(head *ledgerv2.Head) {
	for known := l.head.Load(); isLater(head, known); known = l.head.Load() {
		if l.head.CompareAndSwap(known, head) {
			l.grew.fire()
			if head.GetNotableEnd() > known.GetNotableEnd() || head.GetGeneration() > known.GetGeneration() {
				l.notable.fire()
			}
		}
	}
}

func isLater(head, than *ledgerv2.Head) bool {
	return cmp.Or(cmp.Compare(head.GetGeneration(), than.GetGeneration()),
		cmp.Compare(head.GetCommits(), than.GetCommits())) > 0
}

// Await returns once the log has an entry with that index, or the store is behind, or the log leaves a given origin.
func (l *Ledger) Await(ctx context.Context, origin string, index int64) error {
	_, err := l.await(ctx, &l.grew, func(head *ledgerv2.Head) bool {
		return head.GetSize() > index || l.Behind() != nil || origin != "" && head.GetOrigin() != origin
	})
	return cmp.Or(err, l.Behind())
}

func (l *Ledger) await(ctx context.Context, change *signal, enough func(*ledgerv2.Head) bool) (*ledgerv2.Head, error) {
	for {
		changed := change.wait()
		if head := l.head.Load(); enough(head) {
			return head, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// Follow yields every entry from an index on that is neither a decision nor a report, whichever
// server committed it, until ctx ends. It reads from the store, so a slow follower holds nothing up
// and misses nothing, and it retries when the store fails.
func (l *Ledger) Follow(ctx context.Context, from int64) iter.Seq[*assentv1.Event] {
	return func(yield func(*assentv1.Event) bool) {
		for generation := l.head.Load().GetGeneration(); ; {
			head, err := l.await(ctx, &l.notable, func(head *ledgerv2.Head) bool {
				return head.GetNotableEnd() > from || head.GetGeneration() != generation
			})
			if err != nil {
				return
			}
			if head.GetGeneration() != generation { // a loss was accepted, and the log goes on from an earlier entry
				generation, from = head.GetGeneration(), min(from, head.GetGenerationStart())
			}
			page, err := l.Events(ctx, Span{From: from, To: head.GetNotableEnd(), NotableOnly: true}, 256)
			if err != nil {
				select {
				case <-time.After(pollEvery):
					continue
				case <-ctx.Done():
					return
				}
			}
			for _, event := range page.Events {
				if !yield(event) {
					return
				}
			}
			from = page.Next
		}
	}
}
