package ledger

import (
	"sync"
	"sync/atomic"

	ledgerv2 "github.com/assent-pdp/assent/gen/assent/ledger/v2"
)

// cache keeps records between commands, which spares each a search of the index and the unpacking of a block. Only the
// sequencer changes it. When it is full, it drops records at random.
type cache[V any] struct {
	mu      sync.RWMutex
	slots   map[cacheKey]cacheSlot
	encoded arena
	objects map[cacheKey]*V // apart from the slots, so that the collector need not look at those
	buffer  [2048]byte      // for load
	size    int
	maxSize int
	// gaps counts the times that this server has missed entries, any of which may have changed a record.
	gaps int32

	// recent has objects for the encoded records that were last put or decoded, by their versions.
	recent   [2048]atomic.Pointer[recentObject[V]]
	versions uint64 // how many records have been put
}

type recentObject[V any] struct {
	object  *V
	version uint64
}

// cacheKey is a record's key. As an array it holds no pointer for the collector to follow.
type cacheKey [recordKeySize]byte

func cacheKeyOf(key string) (k cacheKey) {
	copy(k[:], key)
	return k
}

// cached is a record as it is put in a cache, or found there.
type cached[V any] struct {
	// With an objectSize, which is about how many bytes the object takes, the cache keeps the object. Without, it keeps
	// the encoded record, and any object only for a while. That is for records that are many, since every collection
	// must follow each pointer in an object.
	object     *V
	objectSize int
	encoded    []byte // is not given back while there is an object

	version uint64 // is set by the cache, and differs for each record that it has held
}

type cacheSlot struct {
	encoded    arenaRef
	objectSize int32
	gaps       int32 // when the record was last known to be the latest
	entry      int64 // the last to write it
	version    uint64
}

// slotSize is about how many bytes a cache's map spends on a record.
const slotSize = 112

func (s cacheSlot) size() int { return slotSize + s.encoded.size() + int(s.objectSize) }

func newCache[V any](maxSize int) *cache[V] {
	return &cache[V]{slots: map[cacheKey]cacheSlot{}, objects: map[cacheKey]*V{}, maxSize: maxSize}
}

func (c *cache[V]) record(k cacheKey, slot cacheSlot, buffer []byte) cached[V] {
	if slot.objectSize > 0 {
		return cached[V]{object: c.objects[k]}
	}
	if recent := c.recentPlace(slot.version).Load(); recent != nil && recent.version == slot.version {
		return cached[V]{object: recent.object}
	}
	return cached[V]{encoded: c.encoded.load(buffer, slot.encoded), version: slot.version}
}

func (c *cache[V]) recentPlace(version uint64) *atomic.Pointer[recentObject[V]] {
	return &c.recent[version%uint64(len(c.recent))]
}

// keepAWhile spares the next readers of a version the decoding. Any goroutine may call it.
func (c *cache[V]) keepAWhile(version uint64, object *V) {
	c.recentPlace(version).Store(&recentObject[V]{object, version})
}

// get gives a record, and says whether it is known to be the latest. Any goroutine may call it, with an empty buffer
// of its own.
func (c *cache[V]) get(key string, buffer []byte) (_ cached[V], isLatest bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	k := cacheKeyOf(key)
	slot, known := c.slots[k]
	if !known {
		return cached[V]{}, false
	}
	return c.record(k, slot, buffer), slot.gaps == c.gaps
}

// load gives a key's record, if it has one. If it must, it has read fetch the record from an entry.
// The record's bytes last until the next load.
func (c *cache[V]) load(
	v *view, key string, read func(index int64) (cached[V], error),
) (_ cached[V], found bool, _ error) {
	k := cacheKeyOf(key)
	slot, known := c.slots[k]
	if !known || slot.gaps != c.gaps {
		index, err := v.find(key)
		if err != nil || index == noEntry {
			return cached[V]{}, false, err
		}
		if known && slot.entry == index {
			c.confirm(k, slot)
		} else {
			record, err := read(index)
			if err != nil {
				return cached[V]{}, false, err
			}
			c.put(k, record, index)
		}
		slot = c.slots[k]
	}
	return c.record(k, slot, c.buffer[:0]), true, nil
}

// confirm notes that a record is still the latest.
func (c *cache[V]) confirm(k cacheKey, slot cacheSlot) {
	c.mu.Lock()
	defer c.mu.Unlock()
	slot.gaps = c.gaps
	c.slots[k] = slot
}

func (c *cache[V]) put(k cacheKey, record cached[V], entry int64) {
	// Objects cannot use the cells that they have displaced, and only a new arena gives those back.
	if c.size+c.encoded.unusedSize > c.maxSize+c.maxSize/4 {
		c.clear()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.release(k)
	c.versions++
	slot := cacheSlot{
		encoded: c.encoded.store(record.encoded), objectSize: int32(record.objectSize),
		gaps: c.gaps, entry: entry, version: c.versions,
	}
	c.slots[k], c.size = slot, c.size+slot.size()
	if slot.objectSize > 0 {
		c.objects[k] = record.object
	} else if record.object != nil {
		c.keepAWhile(slot.version, record.object)
	}
	if c.size <= c.maxSize {
		return
	}
	for random := range c.slots {
		if c.size <= c.maxSize {
			break
		}
		if random != k {
			c.release(random)
			delete(c.slots, random)
		}
	}
}

// release frees what a slot holds, before the slot is replaced or deleted.
func (c *cache[V]) release(k cacheKey) {
	slot, known := c.slots[k]
	if !known {
		return
	}
	c.size -= slot.size()
	c.encoded.free(slot.encoded)
	if slot.objectSize > 0 {
		delete(c.objects, k)
	} else if recent := c.recentPlace(slot.version).Load(); recent != nil && recent.version == slot.version {
		c.recentPlace(slot.version).Store(nil)
	}
}

func (c *cache[V]) drop(k cacheKey) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.release(k)
	delete(c.slots, k)
}

func (c *cache[V]) noteGap() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.gaps++
}

func (c *cache[V]) clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.slots)
	clear(c.objects)
	c.encoded, c.size = arena{}, 0
}

// caches are those of one Tx.
type caches struct {
	budgets  *cache[ledgerv2.Budget]
	sessions *sessionCache
	grants   *cache[struct{}] // grants, their pointers and their counts, as they are stored
}

// The caches take this much memory only while that many records are in use. That of sessions can take a quarter
// more, while large ones are displacing small ones.
const (
	maxCachedBudgets      = 20_000
	maxCachedSessionBytes = 96 << 20
	maxCachedGrantBytes   = 96 << 20
)

func newCaches() caches {
	return caches{
		budgets:  newCache[ledgerv2.Budget](maxCachedBudgets * (slotSize + budgetSize)),
		sessions: newSessionCache(),
		grants:   newCache[struct{}](maxCachedGrantBytes),
	}
}

// dropChangedBy is for an entry that another server wrote.
func (c caches) dropChangedBy(e *Entry) {
	for key := range e.allRecords() {
		switch key[0] {
		case kindBudget:
			c.budgets.drop(cacheKey(key))
		case kindSession:
			c.sessions.drop(cacheKey(key))
		case kindGrant, kindGrantPointer, kindGrantUses:
			c.grants.drop(cacheKey(key))
		}
	}
}

func (c caches) noteGap() {
	c.budgets.noteGap()
	c.sessions.noteGap()
	c.grants.noteGap()
}

func (c caches) clear() {
	c.budgets.clear()
	c.sessions.clear()
	c.grants.clear()
}
