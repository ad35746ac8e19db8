package approval

import (
	"hash/maphash"
	"sync"
	"sync/atomic"

	"github.com/assent-pdp/assent/pdp/internal/call"
)

// jsonValue is canonical JSON that is parsed when policy first needs it. The ledger itself goes by the text.
type jsonValue struct {
	json   string
	once   sync.Once
	parsed any
}

var noJSON = &jsonValue{}

func (v *jsonValue) value() any {
	v.once.Do(func() { v.parsed = stored(call.ParseJSON(v.json, call.Unlimited)) })
	return v.parsed
}

// Many sessions hold the same few short values, such as "untrusted", so those that were seen last are shared.
var (
	interned   [256]atomic.Pointer[jsonValue]
	internSeed = maphash.MakeSeed()
)

const maxInternedBytes = 128

func intern(json []byte) *jsonValue {
	if len(json) > maxInternedBytes {
		return &jsonValue{json: string(json)}
	}
	slot := &interned[maphash.Bytes(internSeed, json)%uint64(len(interned))]
	v := slot.Load()
	if v == nil || v.json != string(json) {
		v = &jsonValue{json: string(json)}
		slot.Store(v)
	}
	return v
}
