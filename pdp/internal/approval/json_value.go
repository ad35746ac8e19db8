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
	parsed *parsedJSON // shared by all copies
}

type parsedJSON struct {
	json  string
	once  sync.Once
	value any
}

func (v jsonValue) value() any {
	p := v.parsed
	p.once.Do(func() { p.value = stored(call.ParseJSON(p.json, call.Unlimited)) })
	return p.value
}

// Many sessions hold the same few short values, such as "untrusted", so those that were seen last are shared.
var (
	interned   [256]atomic.Pointer[parsedJSON]
	internSeed = maphash.MakeSeed()
)

const maxInternedBytes = 128

func intern(json []byte) jsonValue {
	slot := &interned[maphash.Bytes(internSeed, json)%uint64(len(interned))]
	p := slot.Load()
	if p == nil || p.json != string(json) {
		p = &parsedJSON{json: string(json)}
		if len(json) <= maxInternedBytes {
			slot.Store(p)
		}
	}
	return jsonValue{p.json, p}
}
