// Package admission bounds the memory that requests take. Memory is the process's, so every door draws
// on the same rooms. A request takes about ten times its weight until it is answered.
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
	// TinyBytes is the most that always gets in: Reject, Report and WaitReview must.
	TinyBytes = 512
	// SmallBytes is the most that is read at once. A larger request waits for its turn unread, so
	// that its sender holds the bytes.
	SmallBytes = 32 << 10

	waitFor = 5 * time.Second
	// valueWeight is how many bytes of text take as much memory as one more value.
	valueWeight = 16
)

var (
	cpus     = int64(runtime.GOMAXPROCS(0))
	small    = newRoom(cpus*(3<<19), cpus*128)
	arriving = newRoom(cpus*(2<<20), cpus*64)
	large    = newRoom(cpus*(1<<20), math.MaxInt64) // one that has arrived holds its turn, which bounds them
)

// Share is a part of a room. The zero value is none.
type Share struct {
	room   *room
	weight int64
}

// GiveBack frees the share. Call it once.
func (s Share) GiveBack() {
	if s.room != nil {
		s.room.Release(s.weight)
	}
}

// Turn waits until a request of over SmallBytes may be read. Give it back once Admit has returned.
func Turn(ctx context.Context, size int64) (Share, error) { return arriving.await(ctx, size) }

// Admit sets aside what a request will take once it is parsed. Fields counts its values that are not
// in JSON text. A person's small request always gets in.
func Admit(ctx context.Context, request []byte, fields int) (Share, error) {
	isSmall := len(request) <= SmallBytes
	if len(request) <= TinyBytes || isSmall && !identity.From(ctx).Has(identity.Runner) {
		return Share{}, nil
	}
	inJSON := bytes.Count(request, []byte(",")) + bytes.Count(request, []byte("[")) + bytes.Count(request, []byte("{"))
	weight := int64(len(request) + valueWeight*(fields+inJSON))
	if isSmall {
		return small.await(ctx, weight)
	}
	return large.await(ctx, weight)
}

type room struct {
	*semaphore.Weighted
	size    int64
	places  int64 // to wait in
	waiting atomic.Int64
}

func newRoom(size, places int64) *room {
	return &room{Weighted: semaphore.NewWeighted(size), size: size, places: places}
}

func (r *room) await(ctx context.Context, weight int64) (Share, error) {
	weight = min(weight, r.size) // one that is heavier has the room to itself
	if r.TryAcquire(weight) {
		return Share{r, weight}, nil
	}
	defer r.waiting.Add(-1)
	if r.waiting.Add(1) > r.places {
		return Share{}, ledger.ErrOverloaded
	}
	ctx, cancel := context.WithTimeoutCause(ctx, waitFor, ledger.ErrOverloaded)
	defer cancel()
	if r.Acquire(ctx, weight) != nil {
		return Share{}, context.Cause(ctx)
	}
	return Share{r, weight}, nil
}
