package vm

import (
	"errors"
	"runtime"
	"time"
)

var (
	// ErrTimeout is returned by an evaluation that has used up its processor time.
	ErrTimeout = errors.New("evaluation passed its time limit")
	// ErrBusy is returned by an evaluation that has waited too long for a processor: it is still within its limit after
	// ten times as long has gone by, and at least a second. It says nothing about the policy or the input.
	ErrBusy = errors.New("evaluation could not get a processor")
)

const (
	busyFactor  = 10
	minBusyWait = time.Second
	// unmeasured is how long an evaluation may run before its processor time is measured. Measuring takes a system
	// call, and most evaluations are over in microseconds.
	unmeasured = time.Millisecond
)

// Clock gives the two times that limit an evaluation. Only differences between readings matter.
type Clock interface {
	// Wall is the time that has gone by.
	Wall() time.Duration
	// CPU is the processor time that the calling thread has used.
	CPU() time.Duration
}

type systemClock struct{}

var processStart = time.Now()

func (systemClock) Wall() time.Duration { return time.Since(processStart) }

// timer limits the processor time of one evaluation, so that other work on the machine cannot make a policy fail.
// The zero timer has no limit. Only the goroutine that evaluates may use it.
type timer struct {
	clock Clock
	limit time.Duration
	// start is the wall time at which the evaluation began. Until nextRead has gone by, it cannot be over a limit.
	start, nextRead time.Duration
	// measuring says that the goroutine is locked to its thread. The thread's processor time, less cpuStart, is then
	// the evaluation's.
	measuring bool
	cpuStart  time.Duration
	polls     int
	err       error
}

func startTimer(clock Clock, limit time.Duration) timer {
	if limit == 0 {
		return timer{}
	}
	return timer{clock: clock, limit: limit, start: clock.Wall(), nextRead: min(limit, unmeasured)}
}

// measure starts to measure processor time. Of the time so far, all but the first millisecond may have been spent
// waiting, and is not counted. So it must be called before any step that could be slow.
func (t *timer) measure() {
	if t.measuring || t.limit == 0 {
		return
	}
	runtime.LockOSThread()
	t.measuring = true
	t.cpuStart = t.clock.CPU() - min(t.clock.Wall()-t.start, unmeasured)
}

// check returns ErrTimeout or ErrBusy if the evaluation must stop, and from then on returns the same.
func (t *timer) check() error {
	if t.err != nil || t.limit == 0 {
		return t.err
	}
	elapsed := t.clock.Wall() - t.start
	if elapsed < t.nextRead {
		return nil
	}
	t.measure()
	left := t.limit - (t.clock.CPU() - t.cpuStart)
	switch {
	case left <= 0:
		t.err = ErrTimeout
	case elapsed/busyFactor >= t.limit && elapsed >= minBusyWait:
		t.err = ErrBusy
	}
	t.nextRead = elapsed + left
	return t.err
}

// checkFinished is check for an evaluation that has its answer. Having waited is no reason to throw that away.
func (t *timer) checkFinished() error {
	if t.err != nil {
		return t.err
	}
	if err := t.check(); errors.Is(err, ErrTimeout) {
		return err
	}
	return nil
}

// stop frees the goroutine from its thread.
func (t *timer) stop() {
	if t.measuring {
		runtime.UnlockOSThread()
		t.measuring = false
	}
}

// Cancelled is polled by OPA's interpreter at every step. Until the evaluation has run long enough to be measured,
// only some polls read the clock.
func (t *timer) Cancelled() bool {
	const pollsPerCheck = 16
	t.polls++
	return (t.measuring || t.polls%pollsPerCheck == 0) && t.check() != nil
}

// Cancel completes topdown.Cancel. Only time stops an evaluation.
func (*timer) Cancel() {}
