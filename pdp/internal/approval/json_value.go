package approval

import (
	"hash/maphash"
	"strings"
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
	p.once.Do(func() { p.value = parseCanonical(p.json) })
	return p.value
}

// parseCanonical has a short cut for what most values are: a string, or a list of strings, with no escapes.
func parseCanonical(json string) any {
	if !strings.Contains(json, `\`) {
		if strings.HasPrefix(json, `"`) {
			return json[1 : len(json)-1]
		}
		if strings.HasPrefix(json, `["`) && strings.HasSuffix(json, `"]`) {
			texts := strings.Split(json[2:len(json)-2], `","`)
			if strings.Count(json, `"`) == 2*len(texts) {
				return call.List(texts)
			}
		}
	}
	return stored(call.ParseJSON(json, call.Unlimited))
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
