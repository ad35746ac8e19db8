package approval

import (
	"slices"

	ledgerv2 "github.com/assent-pdp/assent/gen/assent/ledger/v2"
	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
)

// sessionEdit gathers what one command changes in a session.
type sessionEdit struct {
	*State
	key     string
	before  *Session  // as it is stored
	current *Session  // without what has run out
	held    valueList // by current
	changed valueList
	added   int // bytes
}

// editSession starts an edit of about so many values.
func (s *State) editSession(key string, values int) sessionEdit {
	before := s.Sessions.Get(key)
	current := before.AsOf(s.Moment)
	return sessionEdit{
		State: s, key: key, before: before, current: current,
		held: newValueList(current.all(), values), changed: newValueList(nil, values),
	}
}

// change gives a value to be changed. held is what the session has of it, if anything.
func (e *sessionEdit) change(json string, held *sessionValue) *sessionValue {
	_, v := e.changed.find(json)
	if v != nil {
		return v
	}
	if held != nil {
		v = new(*held)
	} else {
		v = &sessionValue{jsonValue: intern([]byte(json))}
		e.added += v.size()
	}
	e.changed.add(v)
	return v
}

// leave adds a value, or makes it last longer.
func (e *sessionEdit) leave(r *assentv1.Remember) {
	lifetimeIn := func(v *sessionValue) *lifetime {
		if r.GetAfterSuccess() {
			return &v.bySuccess
		}
		return &v.byPermit
	}
	asked := lifetime{untilIdle: r.GetDuration() == nil}
	if !asked.untilIdle {
		asked.until = max(e.windowTime()+r.GetDuration().AsDuration().Microseconds(), 1) // 0 would leave nothing
	}
	_, held := e.held.find(r.GetValueJson())
	if held != nil && lifetimeIn(held).or(asked) == *lifetimeIn(held) {
		return // most calls leave what is there already, and write nothing
	}
	v := e.change(r.GetValueJson(), held)
	if !v.isVisible() {
		v.entry = e.NextIndex()
	}
	*lifetimeIn(v) = lifetimeIn(v).or(asked)
}

// reserve holds room for a value until its permit is reported.
func (e *sessionEdit) reserve(r *assentv1.Remember) {
	_, held := e.held.find(r.GetValueJson())
	v := e.change(r.GetValueJson(), held)
	v.reservations++
	v.reservedUntil = e.windowTime() + reservationTTL.Microseconds()
}

func (e *sessionEdit) release(r *assentv1.Remember) {
	if _, held := e.held.find(r.GetValueJson()); held != nil && held.reservations > 0 {
		v := e.change(r.GetValueJson(), held)
		v.reservations = max(v.reservations-1, 0)
	}
}

func (e *sessionEdit) fits() bool { return e.added == 0 || e.current.Bytes()+e.added <= MaxMemoryBytes }

// save writes the session if a value has changed or run out, or if its last use must be brought up to date.
func (e *sessionEdit) save() {
	now := e.windowTime()
	isRecent := e.current.Len() == 0 || now < e.current.time+touchEvery.Microseconds()
	if len(e.changed.values) == 0 && e.current == e.before && isRecent {
		return
	}
	change := &SessionRecord{values: e.changed.values, time: now, restored: e.Policy.Restored}
	e.Sessions.Put(e.key, e.current.With(change), change)
}

// planMemory works out what the call's permit would leave in its session. It gives nil if that is nothing.
func (d *decision) planMemory() *sessionEdit {
	if len(d.verdict.Remember) == 0 {
		return nil
	}
	edit := d.editSession(d.sessionKey, len(d.verdict.Remember))
	for _, r := range d.verdict.Remember {
		if !r.GetAfterSuccess() {
			edit.leave(r)
		} else if !d.Observe { // nothing reports on an observed call
			edit.reserve(r)
		}
	}
	return &edit
}

// whyFull names the room that unreported permits hold, since a runner that never reports sees no value there.
func (e *sessionEdit) whyFull() []*assentv1.Reason {
	const full = "the session's memory has no room for this call: it holds at most %d bytes"
	held := 0
	for _, v := range e.current.all() {
		if !v.isVisible() {
			held += v.size()
		}
	}
	if held == 0 {
		return because(CodeSessionFull, full+", so start a new session", MaxMemoryBytes)
	}
	return because(CodeSessionFull, full+", and %d are held for permits that have not been reported, "+
		"so report them or start a new session", MaxMemoryBytes, held)
}

func afterSuccess(all []*assentv1.Remember) []*assentv1.Remember {
	return slices.DeleteFunc(slices.Clone(all), func(r *assentv1.Remember) bool { return !r.GetAfterSuccess() })
}

// settleReserved frees the room that a permit held, and fills it if the call succeeded.
func (s *State) settleReserved(permit *ledgerv2.Permit, succeeded bool) {
	edit := s.editSession(string(permit.GetSession()), len(permit.GetReserved()))
	for _, r := range permit.GetReserved() {
		edit.release(r)
		if succeeded {
			edit.leave(r)
		}
	}
	edit.save()
}

// Leave puts values in a session with no permit, for those who try out a policy. It leaves none unless all fit.
func (s *State) Leave(sessionKey string, values []*assentv1.Remember) (fits bool) {
	edit := s.editSession(sessionKey, len(values))
	for _, r := range values {
		edit.leave(r)
	}
	fits = edit.fits()
	if fits {
		edit.save()
	}
	return fits
}

// ClearSession empties a session's memory, and says how many values it held.
func (s *State) ClearSession(by string, name *assentv1.SessionName) int32 {
	key, held := SessionKey(name), int32(0)
	if session := s.Sessions.Get(key).AsOf(s.Moment); session != nil {
		held = int32(len(session.memory.values))
		s.Sessions.Put(key, nil, nil)
	}
	s.Log("", &assentv1.Event{
		Runner: name.GetRunner(), Session: name.GetId(), Actor: name.GetActor(), Requester: name.GetRequester(),
		What: &assentv1.Event_SessionCleared{SessionCleared: &assentv1.SessionCleared{By: by, Values: held}},
	})
	return held
}
