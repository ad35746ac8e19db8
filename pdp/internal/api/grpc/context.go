package grpcapi

import (
	"context"
	"time"
)

// bareContext ends with another context, and keeps none of its values in memory.
type bareContext struct {
	done     <-chan struct{}
	deadline time.Time // zero if there is none
}

func withoutValues(ctx context.Context) context.Context {
	deadline, _ := ctx.Deadline()
	return bareContext{ctx.Done(), deadline}
}

func (c bareContext) Deadline() (time.Time, bool) { return c.deadline, !c.deadline.IsZero() }

func (c bareContext) Done() <-chan struct{} { return c.done }

func (bareContext) Value(any) any { return nil }

func (c bareContext) Err() error {
	select {
	case <-c.done:
	default:
		return nil
	}
	if !c.deadline.IsZero() && !time.Now().Before(c.deadline) {
		return context.DeadlineExceeded
	}
	return context.Canceled
}
