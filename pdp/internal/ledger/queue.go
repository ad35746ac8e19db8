package ledger

import (
	"context"
	"errors"
	"sync/atomic"
)

// Command is one step of the ledger.
type Command struct {
	Lane Lane
	// Size is about how many bytes the command holds.
	Size int
	// DeferLog lets the command be answered without a commit if it changes no record. Its log entries
	// follow within milliseconds; only a crash can lose them.
	DeferLog bool
	// Apply may run more than once, and only the last run counts. Its error goes to the caller and
	// undoes nothing, so it must leave the records consistent.
	Apply func(*Tx) error
}

// Lane says how full the queue may be for a command to join it.
type Lane int

// Each lane has more room than the one before. So a flood of calls cannot keep out reports and
// cancellations, and runners cannot keep out the people who would stop them.
const (
	ForCalls Lane = iota
	ForEndings
	ForPeople
)

var queueRoom = [...]int{ForCalls: 1024, ForEndings: 1792, ForPeople: 2048}

// maxQueuedBytes bounds the memory held by calls that are waiting.
const maxQueuedBytes = 16 << 20

type queuedCommand struct {
	Command
	result    error
	done      chan struct{}
	abandoned atomic.Bool
}

// Do runs a command, and returns Apply's error once its effects are durable. After any other error
// Apply may still be running, so what it writes to must not be read.
func (l *Ledger) Do(ctx context.Context, command Command) error {
	t := &queuedCommand{Command: command, done: make(chan struct{})}
	stalled := *l.stalled.Load()
	if err := l.enqueue(t, stalled); err != nil {
		return err
	}

	var err error
	select {
	case <-t.done:
		return t.result
	case <-ctx.Done():
		err = ctx.Err()
	case <-stalled:
		err = errStalled
	case <-l.closed:
		select {
		case <-t.done:
			return t.result
		default:
			err = unavailable(errors.New("it is closed"))
		}
	}
	t.abandoned.Store(true)
	return err
}

var errStalled = unavailable(errors.New("the store has stalled"))

// enqueue never waits. The sequencer gives the command's bytes back.
func (l *Ledger) enqueue(t *queuedCommand, stalled chan struct{}) error {
	select {
	case <-stalled:
		return errStalled
	default:
	}
	size := int64(t.Size)
	if queued := l.queuedBytes.Add(size); len(l.queue) < queueRoom[t.Lane] &&
		(size == 0 || queued <= maxQueuedBytes || queued == size) {
		select {
		case l.queue <- t:
			return nil
		default:
		}
	}
	l.queuedBytes.Add(-size)
	if l.failing.Load() {
		return errStalled
	}
	return ErrOverloaded
}

// Waiting is how many commands are in the queue.
func (l *Ledger) Waiting() int { return len(l.queue) }
