//go:build linux || darwin

package vm

import (
	"time"

	"golang.org/x/sys/unix"
)

func (c systemClock) CPU() time.Duration {
	var used unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &used); err != nil {
		return c.Wall() // A sandbox may refuse this clock, and a runaway policy must still stop.
	}
	return time.Duration(used.Nano())
}
