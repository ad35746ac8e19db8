//go:build linux || darwin

package ledger

import (
	"time"

	"golang.org/x/sys/unix"
)

// uptime goes on while the machine sleeps. Go's own monotonic clock stops, which would make each waking a jump.
func uptime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(uptimeClock, &now) // it fails only for a clock that the system lacks
	return time.Duration(now.Nano())
}
