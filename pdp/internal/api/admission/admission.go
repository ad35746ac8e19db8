// Package admission gives each principal its own share of the server: of connections, calls, memory and turns at the
// ledger. All APIs draw on the same shares. What a caller can hold for as long as it likes, by stalling, comes only
// out of its own share. What is pooled is held only while the server is working on a call.
package admission

import (
	"cmp"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/assent-pdp/assent/pdp/internal/identity"
)

// Limits are the limits that can be set. A zero field has its default.
type Limits struct {
	// Calls is how many calls of one kind a principal may have under way.
	Calls int
	// Waiters is how many long polls a runner may have open.
	Waiters int
	// Connections is how many connections a principal may have, beyond one for each of its waiters.
	Connections int
	// AnonymousConnections is how many connections to one listener may be yet to show a credential.
	AnonymousConnections int
	// Wait is how long a call waits for room before it is refused.
	Wait time.Duration
}

func (l Limits) withDefaults() Limits {
	return Limits{
		Calls:                cmp.Or(l.Calls, 1024),
		Waiters:              cmp.Or(l.Waiters, 20_000),
		Connections:          cmp.Or(l.Connections, 4096),
		AnonymousConnections: cmp.Or(l.AnonymousConnections, 512),
		Wait:                 cmp.Or(l.Wait, 5*time.Second),
	}
}

var cpus = runtime.GOMAXPROCS(0)

// Controller admits the calls of one server. It is safe for concurrent use.
type Controller struct {
	limits   Limits
	refusals *refusals
	// small and large are the memory for requests, which all principals share.
	small, large *semaphore.Weighted
	turns        [kinds]*turnPool // nil for a kind that takes no turns

	mu        sync.Mutex
	shares    map[shareKey]*share // there are few principals, so a share is never removed
	anonymous *share
	calls     [kinds]int
	callers   [kinds]int // shares with a call under way
	conns     int
}

// New returns a controller. It logs a refusal now and then, with the principal's name.
func New(limits Limits, logger *slog.Logger) *Controller {
	limits = limits.withDefaults()
	c := &Controller{
		limits:   limits,
		refusals: newRefusals(limits, logger),
		small:    semaphore.NewWeighted(smallPool),
		large:    semaphore.NewWeighted(largePool),
		shares:   map[shareKey]*share{},
	}
	// Each is under the room that the ledger's queue keeps for that kind of command.
	c.turns[Deciding], c.turns[Ordinary], c.turns[personal] = newTurnPool(768), newTurnPool(512), newTurnPool(128)
	c.anonymous = newShare("")
	return c
}

// shareKey has the issuer, so that a person from an identity provider never shares with a local principal.
type shareKey struct{ issuer, id string }

// share is what one principal holds. All callers with no credential have one share between them.
type share struct {
	id string
	// The controller's mutex guards these.
	calls [kinds]int
	conns int
	burst *burst

	readSlots    [kinds]*semaphore.Weighted
	unread       [kinds]atomic.Int64 // calls that wait for a read slot
	small, large *semaphore.Weighted
	parked       atomic.Int64 // calls that wait for memory
	replies      *semaphore.Weighted
	turns        [kinds]turnShare
}

func newShare(id string) *share {
	s := &share{
		id:      id,
		small:   semaphore.NewWeighted(smallShare),
		large:   semaphore.NewWeighted(largeShare),
		replies: semaphore.NewWeighted(replyShare),
	}
	for kind := range s.readSlots {
		s.readSlots[kind] = semaphore.NewWeighted(readSlots)
	}
	return s
}

// shareOf needs the mutex to be held.
func (c *Controller) shareOf(who *identity.Principal) *share {
	if who == nil {
		return c.anonymous
	}
	key := shareKey{who.Issuer, who.ID}
	if c.shares[key] == nil {
		c.shares[key] = newShare(who.ID)
	}
	return c.shares[key]
}

// Usage is what a server holds at one moment, and what it has refused since it started.
type Usage struct {
	Connections int
	// Calls leaves out Waiters.
	Calls, Waiters int
	// Refusals counts by the name of the limit.
	Refusals map[string]int64
}

// Usage returns the figures for the metrics.
func (c *Controller) Usage() Usage {
	c.mu.Lock()
	defer c.mu.Unlock()
	usage := Usage{Connections: c.conns, Waiters: c.calls[Waiting], Refusals: c.refusals.counts()}
	for kind, calls := range c.calls {
		if Kind(kind) != Waiting {
			usage.Calls += calls
		}
	}
	return usage
}
