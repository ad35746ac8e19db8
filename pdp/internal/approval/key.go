package approval

import (
	"crypto/sha256"
	"encoding/binary"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
)

// Key joins parts, each after its length. Different lists give different keys, and the key of a
// list is a prefix of the key of any list that extends it.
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

// ParseOrdinal reads the Ordinal that starts a key.
func ParseOrdinal(key string) int64 {
	return int64(binary.BigEndian.Uint64([]byte(key[:8])) ^ 1<<63)
}

// After gives the end of the range of keys that start with prefix.
func After(prefix string) string {
	return prefix + "\xff\xff\xff\xff\xff\xff\xff\xff\xff"
}

// KeySize is the length of a hashed key.
const KeySize = 16

// HashKey gives a key of a fixed size, which holds nothing that a prune should erase.
func HashKey(key string) string {
	sum := sha256.Sum256(append(make([]byte, 0, 256), key...)) // on the stack
	return string(sum[:KeySize])
}

// RequestKey identifies a request. One with no id gets a random serial instead.
func RequestKey(id, serial, runner, actor string) string {
	key, whole := hashParts(id, serial), hashParts(id, serial, runner, actor)
	copy(key[KeySize/2:], whole[KeySize/2:])
	return string(key[:KeySize])
}

// hashParts is the hash of Key(parts...).
func hashParts(parts ...string) [sha256.Size]byte {
	return sha256.Sum256(appendKey(make([]byte, 0, 256), parts...))
}

// RequestKeyPrefix is shared by all runners' and actors' requests with that id, so that it alone can find a trace.
func RequestKeyPrefix(id, serial string) string { return HashKey(Key(id, serial))[:KeySize/2] }

func attemptPointer(runner, attemptID string) string { return Key("attempt", runner, attemptID) }

// joinPointer leads to the latest review of calls with this digest and no request id.
func joinPointer(digest string) string { return Key("join", digest) }

// resendPointer leads to the latest review of a call with this digest that may be sent again under a new request id.
func resendPointer(session, digest string) string { return Key("resend", session, digest) }

// rejectionPointer leads to the latest rejection of a call with this rejectionKey.
func rejectionPointer(key []byte) string { return Key("rejection", string(key)) }

// rejectionKey hashes the call and its bound facts. It leaves out the request id, so that a rejected
// call stays rejected under a new one.
func (p *Proposal) rejectionKey() []byte { return hashFacts(p.facts, p.digest) }

func hashFacts(facts []*assentv1.Fact, with ...string) []byte {
	b := appendKey(make([]byte, 0, 512), with...)
	for _, fact := range facts {
		b = appendKey(b, fact.GetPath(), fact.GetValueJson())
	}
	sum := sha256.Sum256(b)
	return sum[:]
}
