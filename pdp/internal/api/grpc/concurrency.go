package grpcapi

import (
	"context"
	"slices"
	"sync"
	"time"

	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/tap"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
)

const (
	// maxDeciding is more than the ledger's queue holds, so it is reached only when calls arrive faster than they
	// can be read.
	maxDeciding = 1536
	// maxPublic bounds what callers with no credential can hold open.
	maxPublic = 512
	// recountAfter limits how often a full counter looks for calls that have ended.
	recountAfter = 100 * time.Microsecond
)

// concurrencyLimiter refuses surplus calls by their headers alone, before they cost a goroutine.
type concurrencyLimiter struct {
	overloaded                error
	deciding, probing, public callCounter
}

func (l *concurrencyLimiter) accept(ctx context.Context, info *tap.Info) (context.Context, error) {
	var accepted bool
	switch info.FullMethodName {
	case assentv1.PolicyService_Check_FullMethodName,
		assentv1.PolicyService_CheckBatch_FullMethodName,
		assentv1.PolicyService_Verify_FullMethodName:
		accepted = l.deciding.tryAdd(ctx.Done(), maxDeciding)
	case healthpb.Health_Check_FullMethodName: // counted apart, so that open streams cannot fail a probe
		accepted = l.probing.tryAdd(ctx.Done(), maxPublic)
	default:
		accepted = !isPublic(info.FullMethodName) || l.public.tryAdd(ctx.Done(), maxPublic)
	}
	if !accepted {
		return ctx, l.overloaded
	}
	return ctx, nil
}

// callCounter counts the calls that are under way.
type callCounter struct {
	mu      sync.Mutex
	active  []<-chan struct{} // each is closed when its call ends, for any reason
	counted time.Time
}

func (c *callCounter) tryAdd(ended <-chan struct{}, limit int) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.active) == limit && time.Since(c.counted) > recountAfter {
		c.active, c.counted = slices.DeleteFunc(c.active, isClosed), time.Now()
	}
	if len(c.active) == limit {
		return false
	}
	c.active = append(c.active, ended)
	return true
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
