package admission

import (
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/assent-pdp/assent/pdp/internal/service"
)

// limit is one reason to refuse a call.
type limit struct {
	name    string // a label in the metrics
	err     error
	count   atomic.Int64
	logger  *slog.Logger
	logging rate.Sometimes
}

// refuse counts a refusal, and returns the error for the caller.
func (l *limit) refuse(s *share) error {
	count := l.count.Add(1)
	l.logging.Do(func() {
		l.logger.Warn("a caller reached a limit", "limit", l.name, "principal", s.id, "times", count)
	})
	return l.err
}

type refusals struct {
	connections, anonymousConnections, anonymousCalls, calls, waiters, uploads, memory, turns *limit

	all []*limit
}

func newRefusals(limits Limits, logger *slog.Logger) *refusals {
	r := &refusals{}
	add := func(name, format string, args ...any) *limit {
		l := &limit{
			name:    name,
			err:     service.Overloaded(fmt.Sprintf(format, args...)),
			logger:  logger,
			logging: rate.Sometimes{Interval: time.Minute},
		}
		r.all = append(r.all, l)
		return l
	}
	r.connections = add("connections",
		"you are at the limit of %d connections for one principal (--max-connections)", limits.Connections)
	r.anonymousConnections = add("anonymous_connections",
		"the limit of %d connections with no credential is reached", limits.AnonymousConnections)
	r.anonymousCalls = add("anonymous_calls", "the limit on calls that are open with no credential is reached")
	r.calls = add("calls",
		"you are at the limit of calls under way for one principal, which is %d, or less if others are busy too",
		limits.Calls)
	r.waiters = add("waiters", "you are at the limit of %d waiters for one runner (--max-waiters), or %d for a person",
		limits.Waiters, min(limits.Waiters, personWaiters))
	r.uploads = add("uploads",
		"you are at the limit of %d requests that one principal may be sending at once", readSlots)
	r.memory = add("memory", "you are at the limit of memory for one principal's requests")
	r.turns = add("turns",
		"your earlier calls have held all of one principal's turns for the limit of %s", limits.Wait)
	return r
}

func (r *refusals) counts() map[string]int64 {
	counts := map[string]int64{}
	for _, l := range r.all {
		counts[l.name] = l.count.Load()
	}
	return counts
}
