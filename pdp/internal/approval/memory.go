package approval

import (
	"crypto/sha256"
	"errors"
	"slices"
	"sync"
	"time"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/call"
)

// Memory is the values of a session that policy sees. It never changes. A nil Memory is empty.
type Memory struct {
	values []*sessionValue
	bytes  int

	once sync.Once
	list []any
}

func memoryOf(values []*sessionValue) *Memory {
	m := &Memory{values: values}
	isHidden := func(v *sessionValue) bool { return !v.isVisible() }
	if slices.ContainsFunc(values, isHidden) {
		m.values = slices.DeleteFunc(slices.Clone(values), isHidden)
	}
	for _, v := range m.values {
		m.bytes += v.size()
	}
	return m
}

// After a restore, every memory holds restoredJSON for a while.
const (
	restoredJSON = `"` + CodeLedgerRestored + `"`
	restoredFor  = 24 * time.Hour
)

// Memory gives what policy sees of the session at some moment.
func (s *Session) Memory(at Moment) *Memory {
	var m *Memory
	s = s.AsOf(at)
	if s != nil {
		m = s.memory
	}
	if at.Policy.RestoredAt == 0 || at.windowTime() >= at.Policy.RestoredAt+restoredFor.Microseconds() ||
		slices.ContainsFunc(m.all(), func(v *sessionValue) bool { return v.json == restoredJSON }) {
		return m
	}
	restored := &sessionValue{
		jsonValue: intern([]byte(restoredJSON)), entry: at.Policy.RestoredEntry, byPermit: lifetime{untilIdle: true},
	}
	return memoryOf(append([]*sessionValue{restored}, m.all()...))
}

func (m *Memory) all() []*sessionValue {
	if m == nil {
		return nil
	}
	return m.values
}

// Values gives the array that policy sees. The caller must not change it.
func (m *Memory) Values() []any {
	if m == nil {
		return nil
	}
	m.once.Do(func() {
		m.list = make([]any, len(m.values))
		for i, v := range m.values {
			m.list[i] = v.value()
		}
	})
	return m.list
}

func (m *Memory) equal(other *Memory) bool {
	return m == other ||
		slices.EqualFunc(m.all(), other.all(), func(a, b *sessionValue) bool { return a.json == b.json })
}

// hash tells whether a memory has changed since a review was opened. It is nil for an empty one.
func (m *Memory) hash() []byte {
	if len(m.all()) == 0 {
		return nil
	}
	b := make([]byte, 0, 2*m.bytes)
	for _, v := range m.values {
		b = appendKey(b, v.json)
	}
	sum := sha256.Sum256(b)
	return sum[:KeySize]
}

// Shown gives the first values as the API does, and says how many it left out.
func (m *Memory) Shown(limit int) (shown []*assentv1.MemoryValue, omitted int32) {
	values := m.all()
	for _, v := range values[:min(len(values), limit)] {
		shown = append(shown, &assentv1.MemoryValue{ValueJson: v.json, Index: v.entry})
	}
	return shown, int32(len(values) - len(shown))
}

// Each decision logs the memory that it read, so that it can be replayed. So that a long session does not log the same
// values again and again, a large memory is logged as its difference from the one in an earlier decision: its base.

// SmallMemory is the size in bytes up to which a memory is always logged whole.
const SmallMemory = 256

type memoryBase struct {
	index  int64
	memory *Memory
}

// difference gives m as a change to the base, or nil if that would save too little.
func (b *memoryBase) difference(m *Memory) *assentv1.MemoryRead {
	if b == nil || b.memory == nil || m.bytes <= SmallMemory {
		return nil
	}
	read, rest := &assentv1.MemoryRead{BaseIndex: &b.index}, m.values
	if m == b.memory {
		return read
	}
	for i, old := range b.memory.values {
		if len(rest) > 0 && (rest[0] == old || rest[0].json == old.json) {
			rest = rest[1:]
		} else {
			read.Dropped = append(read.Dropped, int32(i))
		}
	}
	size := 2 * len(read.GetDropped())
	for _, v := range rest {
		read.ValuesJson, size = append(read.ValuesJson, v.json), size+v.size()
	}
	// Differences grow by a value at a time, so a new base at about the square root of the size logs least in all.
	if size*size > 64*m.bytes {
		return nil
	}
	return read
}

// loggedMemory gives the memory as the decision's entry holds it. Only an entry that is committed at once knows its
// index, and so can be a base.
func (d *decision) loggedMemory(commits bool) *assentv1.MemoryRead {
	if len(d.memory.all()) == 0 {
		return nil
	}
	session := d.Sessions.Get(d.sessionKey)
	if session != nil {
		if read := session.base.difference(d.memory); read != nil {
			return read
		}
	}
	read := &assentv1.MemoryRead{ValuesJson: make([]string, len(d.memory.values))}
	for i, v := range d.memory.values {
		read.ValuesJson[i] = v.json
	}
	if commits && session != nil && session.base != nil {
		*session.base = memoryBase{index: d.NextIndex(), memory: d.memory}
	}
	return read
}

// LoggedMemory gives the array that a logged decision read. base is the memory of the decision that read names as its
// base, if it names one.
func LoggedMemory(read, base *assentv1.MemoryRead) ([]any, error) {
	if read != nil && read.BaseIndex != nil && (base == nil || base.BaseIndex != nil) {
		return nil, errors.New("the decision that holds the rest of its memory is missing")
	}
	var texts []string
	for i, text := range base.GetValuesJson() {
		if _, isDropped := slices.BinarySearch(read.GetDropped(), int32(i)); !isDropped {
			texts = append(texts, text)
		}
	}
	var values []any
	for _, text := range append(texts, read.GetValuesJson()...) {
		value, err := call.ParseJSON(text, call.Unlimited)
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}
