package approval

import (
	"crypto/sha256"
	"encoding/binary"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
)

// Key joins parts so that no two lists give one key, and a list's key starts every longer one's.
// Keys are stored: their layout cannot change without a migration.
func Key(parts ...string) string {
	return string(appendKey(make([]byte, 0, 128), parts...))
}

func appendKey(b []byte, parts ...string) []byte {
	for _, part := range parts {
		b = append(binary.AppendUvarint(b, uint64(len(part))), part...)
	}
	return b
}

// Ordinal gives a number as eight bytes that sort as it does.
func Ordinal(n int64) string {
	return string(binary.BigEndian.AppendUint64(make([]byte, 0, 8), uint64(n)^1<<63))
}

func parseOrdinal(key string) int64 {
	return int64(binary.BigEndian.Uint64([]byte(key[:8])) ^ 1<<63)
}

// After gives a key above all that start with prefix and go on with parts or ordinals.
func After(prefix string) string {
	return prefix + "\xff\xff\xff\xff\xff\xff\xff\xff\xff"
}

// requestName is what tells requests apart. One without an id has a serial in its place.
type requestName struct {
	id, serial, runner, actor string
}

// The id comes first so that a trace can be found by it alone.
func (n requestName) key() string { return Key(n.id, n.serial, n.runner, n.actor) }

func parseRequestKey(key []byte) requestName {
	next := func() string {
		size, width := binary.Uvarint(key)
		part := key[width:][:size]
		key = key[width+len(part):]
		return string(part)
	}
	return requestName{id: next(), serial: next(), runner: next(), actor: next()}
}

func attemptPointer(runner, attemptID string) string { return Key("attempt", runner, attemptID) }

// joinPointer leads to the latest review of calls with this digest and no request id.
func joinPointer(digest string) string { return Key("join", digest) }

// rejectionPointer leads to the latest rejection of a call in this form.
func rejectionPointer(form []byte) string { return Key("rejection", string(form)) }

// form tells a call with its facts from every other, whatever its request.
func (p *Proposal) form() []byte { return hashFacts(p.facts, p.digest) }

func hashFacts(facts []*assentv1.Fact, with ...string) []byte {
	b := appendKey(make([]byte, 0, 512), with...)
	for _, fact := range facts {
		b = appendKey(b, fact.GetPath(), fact.GetValueJson())
	}
	sum := sha256.Sum256(b)
	return sum[:]
}
