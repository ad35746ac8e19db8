// Package notify tells the operator's endpoints when reviews open, near their deadlines, are approved
// and end. It reads the log and keeps its progress in the ledger, so a crash loses no notification,
// and servers that share a ledger share the work.
package notify

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"sync"
	"time"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/ledger"
)

// Notifier is one server's part in sending notifications.
type Notifier struct {
	stop    context.CancelFunc
	running sync.WaitGroup
}

// Start sends notifications until Close, which must come before the ledger's. Links start with publicURL.
func Start(
	ctx context.Context, l *ledger.Ledger, destinations []Destination, publicURL string, logger *slog.Logger,
) (*Notifier, error) {
	head, err := l.Head(ctx)
	if err == nil {
		err = register(ctx, l, destinations)
	}
	isBehind := errors.Is(err, ledger.ErrBehind)
	if err != nil && !isBehind {
		return nil, fmt.Errorf("notifications: %w", err)
	}
	n := &Notifier{}
	ctx, n.stop = context.WithCancel(context.WithoutCancel(ctx))
	senders := make([]*sender, len(destinations))
	for i, d := range destinations {
		s := &sender{
			Destination: d, id: rand.Text(), ledger: l, client: newClient(), publicURL: publicURL,
			logger: logger.With("destination", d.name), wake: make(chan struct{}, 1),
		}
		senders[i] = s
		n.running.Go(func() {
			defer s.client.CloseIdleConnections()
			s.run(ctx)
		})
	}
	n.running.Go(func() {
		if isBehind {
			registerWhenAble(ctx, l, destinations)
		}
		for event := range l.Follow(ctx, head.GetSize()) {
			if event.GetRestored() != nil { // the commits that were lost may have held the destinations
				registerWhenAble(ctx, l, destinations)
			}
			for _, s := range senders {
				select {
				case s.wake <- struct{}{}:
				default:
				}
			}
		}
	})
	return n, nil
}

// Close gives the messages under way a moment to finish, and hands the rest to whichever server runs next.
func (n *Notifier) Close() error {
	n.stop()
	n.running.Wait()
	return nil
}

// register records the destinations. One that the file no longer lists keeps its progress for a day, since during
// a rollout a server may start with the older file.
func register(ctx context.Context, l *ledger.Ledger, destinations []Destination) error {
	missing, err := readAllProgress(ctx, l)
	if err != nil {
		return err
	}
	for _, d := range destinations {
		delete(missing, d.name)
		err := editProgress(ctx, l, d.name, func(p *progress, tx *ledger.Tx) {
			if !p.RemovedAt.IsZero() && tx.Now.Sub(p.RemovedAt) >= giveUpAfter {
				*p = progress{Cursor: tx.Head().GetSize()}
			}
			p.Route, p.RemovedAt, p.Stopped = d.route, time.Time{}, false
		})
		if err != nil {
			return err
		}
	}
	for name := range missing {
		if err := editProgress(ctx, l, name, func(p *progress, tx *ledger.Tx) { p.RemovedAt = tx.Now }); err != nil {
			return err
		}
	}
	return nil
}

func registerWhenAble(ctx context.Context, l *ledger.Ledger, destinations []Destination) {
	for ctx.Err() == nil && register(ctx, l, destinations) != nil { // the senders log what they are waiting for
		pause(ctx)
	}
}

// notableFrom yields the same events as Ledger.Follow, but stops at the end of the log or at an error.
func notableFrom(ctx context.Context, l *ledger.Ledger, from int64) iter.Seq2[*assentv1.Event, error] {
	head, err := l.Head(ctx)
	if err != nil {
		return func(yield func(*assentv1.Event, error) bool) { yield(nil, err) }
	}
	return l.AllEvents(ctx, ledger.Span{From: from, To: head.GetNotableEnd(), NotableOnly: true}, pageSize)
}
