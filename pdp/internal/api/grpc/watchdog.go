package grpcapi

import (
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/assent-pdp/assent/pdp/internal/api/admission"
)

// A message may take so many of the watchdog's ticks, and its connection may be silent for a third of them.
const (
	ticksToSend = 30
	ticksSilent = ticksToSend / 3
)

// watchdog ends the wait for messages that are late. It has one timer for all, which is cheaper than one each.
type watchdog struct {
	tick time.Duration

	mu      sync.Mutex
	uploads map[*receiver]upload
	ticking bool
}

// upload is a message that is awaited.
type upload struct {
	conn          *admission.Conn
	received      int64 // by the connection, at the last tick
	ticks, silent int
	late          error
}

func newWatchdog(sendTimeout time.Duration) *watchdog {
	return &watchdog{tick: sendTimeout / ticksToSend, uploads: map[*receiver]upload{}}
}

// watch sends an error to the receiver's result if its message is late.
func (w *watchdog) watch(r *receiver, conn *admission.Conn) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.uploads[r] = upload{conn: conn}
	if !w.ticking {
		w.ticking = true
		time.AfterFunc(w.tick, w.check)
	}
}

// unwatch returns the error that was sent, if any.
func (w *watchdog) unwatch(r *receiver) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	late := w.uploads[r].late
	delete(w.uploads, r)
	return late
}

func (w *watchdog) check() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for r, u := range w.uploads {
		if u.late != nil {
			continue
		}
		u.ticks++
		u.silent++
		if received := u.conn.Received(); received != u.received {
			u.received, u.silent = received, 0
		}
		switch {
		case u.silent >= ticksSilent:
			u.late = status.Errorf(codes.DeadlineExceeded,
				"the message did not arrive: nothing was sent for %s", ticksSilent*w.tick)
		case u.ticks > ticksToSend:
			u.late = status.Errorf(codes.DeadlineExceeded, "the message did not arrive within %s", ticksToSend*w.tick)
		}
		if u.late != nil {
			r.result <- u.late
		}
		w.uploads[r] = u
	}
	w.ticking = len(w.uploads) > 0
	if w.ticking {
		time.AfterFunc(w.tick, w.check)
	}
}
