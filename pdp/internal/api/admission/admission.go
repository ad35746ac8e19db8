// Package admission limits the memory that requests take. All APIs share the same pools, since they share one
// process. A request uses about ten times its weight in bytes until it is answered.
package admission

import (
	"bytes"
	"context"
	"math"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/internal/ledger"
)

const (
	// TinyBytes is the size up to which a request is never refused, so that Reject, Report and WaitReview work
	// under overload.
	TinyBytes = 512
	// SmallBytes is the size up to which a request is read at once. A larger one first waits for a read slot, and
	// meanwhile its bytes stay with the sender.
	SmallBytes = 32 << 10

	maxWait = 5 * time.Second
	// valueWeight is how many bytes of text take as much memory as one more value.
	valueWeight = 16
)

var (
	cpus     = int64(runtime.GOMAXPROCS(0))
	small    = newPool(cpus*(3<<19), cpus*128)
	arriving = newPool(cpus*(2<<20), cpus*64)
	// A request keeps its read slot while it waits here, which already limits how many wait.
	large = newPool(cpus*(1<<20), math.MaxInt64)
)

// Reservation is memory taken from a pool. The zero value holds none.
type Reservation struct {
	pool   *pool
	weight int64
}

// Release returns the memory to its pool. Call it once.
func (r Reservation) Release() {
	if r.pool != nil {
		r.pool.Release(r.weight)
	}
}

// ReadSlot waits until a request larger than SmallBytes may be read. Release it once Reserve has returned.
func ReadSlot(ctx context.Context, size int64) (Reservation, error) {
	return arriving.acquire(ctx, size)
}

// Reserve sets aside the memory that a request will take once it is parsed. The count of fields leaves out values
// inside JSON text. A small request from anyone but a runner is never refused.
func Reserve(ctx context.Context, request []byte, fields int) (Reservation, error) {
	isSmall := len(request) <= SmallBytes
	if len(request) <= TinyBytes || isSmall && !identity.From(ctx).Has(identity.Runner) {
		return Reservation{}, nil
	}
	inJSON := bytes.Count(request, []byte(",")) + bytes.Count(request, []byte("[")) +
		bytes.Count(request, []byte("{"))
	weight := int64(len(request) + valueWeight*(fields+inJSON))
	if isSmall {
		return small.acquire(ctx, weight)
	}
	return large.acquire(ctx, weight)
}

type pool struct {
	*semaphore.Weighted
	size       int64
	maxWaiting int64
	waiting    atomic.Int64
}

func newPool(size, maxWaiting int64) *pool {
	return &pool{Weighted: semaphore.NewWeighted(size), size: size, maxWaiting: maxWaiting}
}

func (p *pool) acquire(ctx context.Context, weight int64) (Reservation, error) {
	weight = min(weight, p.size) // a request heavier than the pool takes all of it
	if p.TryAcquire(weight) {
		return Reservation{p, weight}, nil
	}
	defer p.waiting.Add(-1)
	if p.waiting.Add(1) > p.maxWaiting {
		return Reservation{}, ledger.ErrOverloaded
	}
	ctx, cancel := context.WithTimeoutCause(ctx, maxWait, ledger.ErrOverloaded)
	defer cancel()
	if p.Acquire(ctx, weight) != nil {
		return Reservation{}, context.Cause(ctx)
	}
	return Reservation{p, weight}, nil
}
