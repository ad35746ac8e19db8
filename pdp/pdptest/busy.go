package pdptest

import (
	"sync/atomic"
	"time"
)

// BusyClock is a clock for evaluations. While Busy is set, time goes by and they get no processor.
type BusyClock struct {
	Busy atomic.Bool
	wall atomic.Int64
}

// Wall moves on by an hour at each reading, while the clock is busy.
func (c *BusyClock) Wall() time.Duration {
	if c.Busy.Load() {
		c.wall.Add(int64(time.Hour))
	}
	return time.Duration(c.wall.Load())
}

// CPU never moves.
func (*BusyClock) CPU() time.Duration { return 0 }

// SlowFalse is a Rego condition that takes enough steps for its evaluation to read the clock. A quicker one finishes
// even on a busy machine.
const SlowFalse = `count([n | some n in numbers.range(1, 5000 + count(input.actor.id)); n < 0]) > 0`
