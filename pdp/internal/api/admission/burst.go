package admission

import (
	"context"
	"sync/atomic"
)

// burstBytes is several times what the most waiters that a runner may have would send.
const burstBytes = 16 << 20

// burst is the waiters of one principal that queue for a read slot beyond maxUnread. All of a runner's waiters come
// back together after a restart, so they may queue for as long as their connections deliver little.
type burst struct {
	waiters  int // the controller's mutex guards it
	received atomic.Int64
	small    context.Context // ends once received passes burstBytes
	end      context.CancelFunc
}

func (call *Call) joinBurst() *burst {
	c, s := call.controller(), call.share
	c.mu.Lock()
	defer c.mu.Unlock()
	if s.burst == nil {
		s.burst = &burst{}
		s.burst.small, s.burst.end = context.WithCancel(context.Background())
	}
	s.burst.waiters++
	call.conn.burst.Store(s.burst)
	return s.burst
}

func (call *Call) leaveBurst(b *burst) {
	c := call.controller()
	c.mu.Lock()
	defer c.mu.Unlock()
	b.waiters--
	if b.waiters == 0 {
		b.end()
		call.share.burst = nil
	}
}

func (b *burst) count(bytes int64) {
	if b.received.Add(bytes) > burstBytes {
		b.end()
	}
}
