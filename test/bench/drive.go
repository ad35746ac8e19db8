package main

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// operation does one piece of work, checks the answer, and says how long the caller waited.
type operation func(context.Context) (time.Duration, error)

// work prepares a trial's operation. What it leaves running ends with the context.
type work func(context.Context, *trial) (operation, error)

// simple is work that needs no preparation and is timed from start to end.
func simple(do func(context.Context, *trial) error) work {
	return func(_ context.Context, t *trial) (operation, error) {
		return func(ctx context.Context) (time.Duration, error) {
			began := time.Now()
			err := do(ctx, t)
			return time.Since(began), err
		}, nil
	}
}

// drive has each caller run op in a loop while more returns true. The first error stops them all.
func drive(ctx context.Context, op operation, callers int, more func() bool) ([]time.Duration, error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	latencies := make([][]time.Duration, callers)
	var running sync.WaitGroup
	for caller := range callers {
		running.Go(func() {
			for again := true; again && ctx.Err() == nil; again = more() {
				took, err := op(ctx)
				if err != nil {
					fail(err)
					return
				}
				latencies[caller] = append(latencies[caller], took)
			}
		})
	}
	running.Wait()
	return slices.Concat(latencies...), context.Cause(ctx)
}

func lasting(d time.Duration) func() bool {
	end := time.Now().Add(d)
	return func() bool { return time.Now().Before(end) }
}

// repeat runs op n times in all, from up to that many callers.
func repeat(ctx context.Context, op operation, callers, n int) error {
	callers = min(callers, n)
	var repeats atomic.Int64
	_, err := drive(ctx, op, callers, func() bool { return repeats.Add(1) <= int64(n-callers) })
	return err
}

// patience is how much longer than planned anything may take.
const patience = 2 * time.Minute

// withLocalTimeout is a timeout that the server is not told of. With a plain deadline, gRPC would send it with
// each call and HTTP would not, which would skew the comparison.
func withLocalTimeout(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(limit, func() { cancel(fmt.Errorf("not finished after %v", limit)) })
	return ctx, func() { timer.Stop(); cancel(nil) }
}
