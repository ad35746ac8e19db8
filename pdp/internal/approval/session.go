package approval

import (
	"math"
	"slices"
	"time"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/call"
)

// MaxMemoryBytes bounds the JSON of a session's values, with those that it holds room for.
const MaxMemoryBytes = 64 << 10

const (
	// A session's use is written down at most once in touchEvery, so a value may outlast idleLimit by that much.
	idleLimit  = 30 * 24 * time.Hour
	touchEvery = time.Hour
	// reservationTTL frees the room that is held for a permit which is never reported.
	reservationTTL = 24 * time.Hour
)

// SessionKey identifies a session. Calls without an id share one for their runner, actor and requester.
func SessionKey(name *assentv1.SessionName) string {
	return sessionKey(name.GetRunner(), name.GetId(), name.GetActor(), name.GetRequester())
}

// SessionKeyOf identifies a call's session.
func SessionKeyOf(c *call.Call) string {
	return sessionKey(c.Runner.ID, c.Session, c.Actor.ID, c.Actor.OnBehalfOf)
}

func sessionKey(runner, id, actor, requester string) string {
	parts := []string{runner, "", actor, requester}
	if id != "" {
		parts = []string{runner, id}
	}
	sum := hashParts(parts...)
	return string(sum[:KeySize])
}

// Sessions holds sessions by key. As with a Table, its methods cannot fail.
type Sessions interface {
	// Get gives nil for a session that has never been written.
	Get(key string) *Session
	// Put keeps the session that a change has made of the one that Get gave. With no change, it is kept whole.
	Put(key string, session *Session, change *SessionRecord)
}

// Session is what one conversation's calls have left behind. It never changes, so evaluations can share it. A nil
// Session is empty.
type Session struct {
	values   []*sessionValue
	time     int64 // of its last use, by the windows' clock
	restored int64 // the activation of the last restore that it knows of

	// These follow from the fields above.
	bytes    int
	lapsesAt int64 // nothing in it runs out before this
	memory   *Memory

	// base is shared with the sessions that are made of this one. Only commands read or change what it points to. A
	// session of up to SmallMemory bytes has none.
	base *memoryBase
	peak int // the greatest weight of those that have had this base
}

func (s *Session) all() []*sessionValue {
	if s == nil {
		return nil
	}
	return s.values
}

// Len is how many values the session holds, or holds room for.
func (s *Session) Len() int { return len(s.all()) }

// Bytes is how much of MaxMemoryBytes is taken.
func (s *Session) Bytes() int {
	if s == nil {
		return 0
	}
	return s.bytes
}

// Record gives the session whole, as it is stored.
func (s *Session) Record() *SessionRecord {
	if s.Len() == 0 {
		return &SessionRecord{}
	}
	return &SessionRecord{values: s.values, time: s.time, restored: s.restored}
}

// With gives the session after a stored change. A whole record is a change to the nil Session.
func (s *Session) With(change *SessionRecord) *Session {
	s = s.at(change.time, change.restored)
	next := &Session{time: change.time, restored: change.restored}
	next.values = append(make([]*sessionValue, 0, s.Len()+len(change.values)), s.all()...)
	if s != nil {
		next.memory, next.base, next.peak = s.memory, s.base, s.peak
	}
	before := newValueList(s.all(), len(change.values))
	for _, v := range change.values {
		i, old := before.find(v.json)
		if old != nil && old.isVisible() == v.isVisible() {
			next.values[i] = v
			continue
		}
		// The memory lists values in the order in which they were left, not reserved.
		if old != nil {
			next.values[i] = nil
		}
		next.values = append(next.values, v)
		if old.isVisible() != v.isVisible() {
			next.memory = nil
		}
	}
	return next.settle()
}

// settle completes a session that is being made.
func (s *Session) settle() *Session {
	s.values = slices.DeleteFunc(s.values, func(v *sessionValue) bool { return v == nil || !v.isKept() })
	s.lapsesAt = math.MaxInt64
	for _, v := range s.values {
		s.bytes += v.size()
		s.lapsesAt = min(s.lapsesAt, s.endOf(v.byPermit), s.endOf(v.bySuccess))
		if v.reservations > 0 {
			s.lapsesAt = min(s.lapsesAt, v.reservedUntil)
		}
	}
	if s.memory == nil {
		s.memory = memoryOf(s.values)
	}
	switch weight := s.bytes + 32*len(s.values); { // many short values take more memory than their bytes
	case s.bytes <= SmallMemory:
		s.base = nil
	case s.base == nil || weight < s.peak/2: // a session that has shrunk must not keep a large memory alive
		s.base, s.peak = &memoryBase{}, weight
	default:
		s.peak = max(s.peak, weight)
	}
	return s
}

func (s *Session) endOf(l lifetime) int64 {
	switch {
	case !l.isSet():
		return math.MaxInt64
	case l.untilIdle:
		return max(l.until, s.time+(idleLimit+touchEvery).Microseconds())
	default:
		return l.until
	}
}

// AsOf gives the session without what has run out.
func (s *Session) AsOf(at Moment) *Session { return s.at(at.windowTime(), at.Policy.Restored) }

func (s *Session) at(now, restored int64) *Session {
	if s.Len() == 0 || now < s.lapsesAt && restored <= s.restored {
		return s
	}
	next := &Session{
		values: slices.Clone(s.values), time: s.time, restored: max(restored, s.restored), base: s.base, peak: s.peak,
	}
	for i, v := range s.values {
		byPermit, bySuccess, reservations := v.byPermit, v.bySuccess, v.reservations
		if s.endOf(byPermit) <= now {
			byPermit = lifetime{}
		}
		// What succeeded may have been undone by calls that a restore has forgotten.
		if s.endOf(bySuccess) <= now || restored > s.restored {
			bySuccess = lifetime{}
		}
		if v.reservedUntil <= now {
			reservations = 0
		}
		if byPermit != v.byPermit || bySuccess != v.bySuccess || reservations != v.reservations {
			left := new(*v)
			left.byPermit, left.bySuccess, left.reservations = byPermit, bySuccess, reservations
			next.values[i] = left
		}
	}
	return next.settle()
}
