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
	// maxDeciding is above what the ledger's queue holds, so it is met only when calls come faster than they can be read.
	maxDeciding = 1536
	// maxPublic bounds what callers with no credential can hold open.
	maxPublic = 512
	// recountAfter keeps counting cheap while every place is taken.
	recountAfter = 100 * time.Microsecond
)

// entrance refuses surplus calls by their headers alone, before they cost a goroutine.
type entrance struct {
	refusal                   error
	deciding, probing, public turnstile
}

func (e *entrance) admit(ctx context.Context, info *tap.Info) (context.Context, error) {
	var entered bool
	switch method := info.FullMethodName; method {
	case assentv1.PolicyService_Check_FullMethodName, assentv1.PolicyService_CheckBatch_FullMethodName, assentv1.PolicyService_Verify_FullMethodName:
		entered = e.deciding.enter(ctx.Done(), maxDeciding)
	case healthpb.Health_Check_FullMethodName: // apart, so that streams left open cannot fail a probe
		entered = e.probing.enter(ctx.Done(), maxPublic)
	default:
		entered = !isPublic(method) || e.public.enter(ctx.Done(), maxPublic)
	}
	if !entered {
		return ctx, e.refusal
	}
	return ctx, nil
}

// turnstile counts the calls that are under way.
type turnstile struct {
	mu      sync.Mutex
	inside  []<-chan struct{} // each is closed when its call ends, however it does
	counted time.Time
}

func (t *turnstile) enter(ended <-chan struct{}, places int) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.inside) == places && time.Since(t.counted) > recountAfter {
		t.inside, t.counted = slices.DeleteFunc(t.inside, isClosed), time.Now()
	}
	if len(t.inside) == places {
		return false
	}
	t.inside = append(t.inside, ended)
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
