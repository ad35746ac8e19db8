package approval

import "slices"

// sessionValue is a value that a session holds, or holds room for. Once it is in a session, it never changes.
type sessionValue struct {
	jsonValue
	entry               int64 // the first to leave it
	byPermit, bySuccess lifetime
	// So many permits hold room for it until their reports, or else until reservedUntil.
	reservations, reservedUntil int64
}

// lifetime is how long a value has been left for. Its zero value says that it has not been.
type lifetime struct {
	until     int64 // by the windows' clock
	untilIdle bool
}

func (l lifetime) isSet() bool { return l != lifetime{} }

// or gives the lifetime that lasts as long as either does.
func (l lifetime) or(other lifetime) lifetime {
	return lifetime{max(l.until, other.until), l.untilIdle || other.untilIdle}
}

func (v *sessionValue) isVisible() bool {
	return v != nil && (v.byPermit.isSet() || v.bySuccess.isSet())
}

func (v *sessionValue) isKept() bool { return v.isVisible() || v.reservations > 0 }

func (v *sessionValue) size() int { return len(v.json) + len(",") }

// valueList finds values by their JSON.
type valueList struct {
	values []*sessionValue
	places map[string]int // nil unless an index pays
}

// newValueList is for about so many lookups.
func newValueList(values []*sessionValue, lookups int) valueList {
	list := valueList{values: values}
	if lookups > 8 {
		list.places = make(map[string]int, len(values))
		for i, v := range values {
			list.places[v.json] = i
		}
	}
	return list
}

// find gives a value and its place, or nil.
func (l *valueList) find(json string) (int, *sessionValue) {
	i, found := l.places[json]
	if l.places == nil {
		i = slices.IndexFunc(l.values, func(v *sessionValue) bool { return v.json == json })
		found = i >= 0
	}
	if !found {
		return 0, nil
	}
	return i, l.values[i]
}

func (l *valueList) add(v *sessionValue) {
	if l.places != nil {
		l.places[v.json] = len(l.values)
	}
	l.values = append(l.values, v)
}
