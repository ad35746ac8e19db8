// Package ledger makes the life of a request durable. One sequencer applies commands in order and
// commits them in groups, each with its entries in a Merkle log. The ledger never calls policy.
package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	ledgerv1 "github.com/assent-pdp/assent/gen/assent/ledger/v1"
	"github.com/assent-pdp/assent/pdp/internal/approval"
)

var (
	// ErrUnavailable says that the store failed or stalled. The command may have been committed or not.
	ErrUnavailable = errors.New("the ledger is unavailable")
	// ErrOverloaded says that the queue had no room, and nothing was done.
	ErrOverloaded = errors.New("the ledger has more work waiting than it can take")
)

// Config holds a ledger's settings. The zero value gives the defaults.
type Config struct {
	Limits approval.Limits
	// Clock replaces the machine's and the store's, for tests.
	Clock func() time.Time
	// StallAfter is how long one commit may take before callers are told that the ledger is unavailable.
	StallAfter time.Duration
	Logger     *slog.Logger
}

// Ledger is safe for concurrent use.
type Ledger struct {
	store  Store
	config Config

	queue       chan *queuedCommand
	queuedBytes atomic.Int64
	stalled     atomic.Pointer[chan struct{}] // closed while the store is stalled
	hasPending  atomic.Bool                   // some answered commands' entries are not in the log yet
	failing     atomic.Bool                   // the last use of the store failed

	head          atomic.Pointer[ledgerv1.Head] // the latest known to be committed
	grew, notable signal

	stop       context.CancelFunc
	closed     chan struct{}
	closeErr   error
	background sync.WaitGroup
}

// Open starts a ledger on a store, which it then owns.
func Open(ctx context.Context, store Store, config Config) (*Ledger, error) {
	config.Limits = cmp.Or(config.Limits, approval.DefaultLimits)
	config.StallAfter = cmp.Or(config.StallAfter, 5*time.Second)
	config.Logger = cmp.Or(config.Logger, slog.Default())
	l := &Ledger{
		store:  store,
		config: config,
		queue:  make(chan *queuedCommand, queueRoom[ForPeople]),
		closed: make(chan struct{}),
	}
	l.stalled.Store(new(make(chan struct{})))
	l.head.Store(&ledgerv1.Head{})
	head, err := l.Head(ctx)
	if err = cmp.Or(err, sealed(head)); err != nil {
		return nil, errors.Join(err, store.Close())
	}

	ctx, l.stop = context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		defer close(l.closed)
		l.closeErr = newSequencer(l).run(ctx)
	}()
	l.background.Go(func() { l.sweepAlways(ctx) })
	l.background.Go(func() { store.Listen(ctx, func() { _, _ = l.Head(ctx) }) }) // the sweeper polls too
	return l, nil
}

// Close finishes the commands that are waiting, writes the pending entries, and closes the store.
func (l *Ledger) Close() error {
	l.stop()
	<-l.closed
	l.background.Wait()
	return errors.Join(l.closeErr, l.store.Close())
}

// Healthy reports whether the store worked when it was last used.
func (l *Ledger) Healthy() bool {
	select {
	case <-*l.stalled.Load():
		return false
	default:
		return !l.failing.Load()
	}
}

// Now is this server's time, or the time of the ledger's last commit if that is later.
func (l *Ledger) Now() time.Time { return l.clock(time.Time{}, l.head.Load().GetTime()) }

func (l *Ledger) clock(storeTime time.Time, notBefore int64) time.Time {
	now := storeTime
	if l.config.Clock != nil {
		now = l.config.Clock()
	} else if now.IsZero() {
		now = time.Now()
	}
	return time.UnixMicro(max(now.UnixMicro(), notBefore))
}

// Active is the active policy as this server last saw it.
func (l *Ledger) Active() approval.Activation { return activation(l.head.Load()) }

func activation(head *ledgerv1.Head) approval.Activation {
	return approval.Activation{
		Version:  head.GetPolicyVersion(),
		Number:   head.GetActivation(),
		Restored: head.GetRestoredActivation(),
	}
}

// Refresh catches up with what other servers have committed, at the cost of one read for all who ask at once.
func (l *Ledger) Refresh(ctx context.Context) error {
	if !l.store.Shared() {
		return nil
	}
	return l.probe(ctx)
}

// probe has the sequencer read the head.
func (l *Ledger) probe(ctx context.Context) error {
	return l.Do(ctx, Command{DeferLog: true, Apply: func(*Tx) error { return nil }})
}

func unavailable(cause error) error {
	if errors.Is(cause, context.Canceled) {
		return cause
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, cause)
}
