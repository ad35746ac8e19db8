package grpcapi

import (
	"container/list"
	"sync"
	"time"
)

const sweepInterval = 100 * time.Millisecond

// unclaimedCalls holds calls from their admission until their handlers start. grpc-go may drop one in between, as when
// its deadline has passed, and then a sweep ends it. context.AfterFunc would do the same, at 4% of a dry run.
type unclaimedCalls struct {
	mu       sync.Mutex
	calls    list.List // of *exchange
	sweepDue bool
}

func (u *unclaimedCalls) add(x *exchange) {
	u.mu.Lock()
	defer u.mu.Unlock()
	x.unclaimed = u.calls.PushBack(x)
	if !u.sweepDue {
		u.sweepDue = true
		time.AfterFunc(sweepInterval, u.sweep)
	}
}

// claim makes it the handler's job to end a call. It returns false if a sweep has ended it.
func (u *unclaimedCalls) claim(x *exchange) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	if x.unclaimed == nil {
		return false
	}
	u.calls.Remove(x.unclaimed)
	x.unclaimed = nil
	return true
}

func (u *unclaimedCalls) sweep() {
	u.mu.Lock()
	defer u.mu.Unlock()
	for place := u.calls.Front(); place != nil; {
		x := place.Value.(*exchange)
		place = place.Next()
		if x.Err() != nil {
			u.calls.Remove(x.unclaimed)
			x.unclaimed = nil
			x.call.Done()
		}
	}
	u.sweepDue = u.calls.Len() > 0
	if u.sweepDue {
		time.AfterFunc(sweepInterval, u.sweep)
	}
}
