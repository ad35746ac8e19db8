package ledger

import (
	"sync/atomic"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/assent-pdp/assent/pdp/internal/approval"
)

// maxSmallValues, with approval.SmallMemory, bounds a small session. So the decoded ones take at most about 18 MiB.
const maxSmallValues = 32

// sessionCache keeps a small session encoded. Most are small, and as objects they would cost the collector more than it
// costs to decode them.
type sessionCache struct {
	*cache[storedSession]
	// committed is the log's size when the sequencer last saw it. Sessions from later entries are cached for the
	// commands that follow in the same transaction, which may yet fail.
	committed atomic.Int64
	// decoded has the small sessions that were last read or written, by their serial numbers. Each call reads its
	// session twice, and a busy session is soon read again.
	decoded [2048]atomic.Pointer[decodedSession]

	serial uint64 // of the last small session to be encoded
	buffer []byte // holds that
}

// cachedSession has a large session as an object, and a small one as a serial number, its chain and its whole
// record. With neither, it is a session that has never been written.
type cachedSession = cached[storedSession]

type decodedSession struct {
	storedSession
	serial uint64
}

func newSessionCache() *sessionCache {
	return &sessionCache{cache: newCache[storedSession](maxCachedSessionBytes)}
}

// encode gives a session as the cache keeps it. Its bytes last until the next call.
func (c *sessionCache) encode(s storedSession) cachedSession {
	if s.Bytes() > approval.SmallMemory || s.Len() > maxSmallValues {
		return cachedSession{object: new(s), objectSize: 256 + 160*s.Len() + 2*s.Bytes()}
	}
	c.serial++
	c.buffer = c.buffer[:0]
	for _, number := range [...]uint64{c.serial, uint64(s.first), uint64(s.last), uint64(s.changes)} {
		c.buffer = protowire.AppendVarint(c.buffer, number)
	}
	c.buffer = s.Record().Append(c.buffer)

	// An empty session's record leaves out its time, so decoding it would give another session than this.
	if s.Len() > 0 {
		c.slot(c.serial).Store(&decodedSession{s, c.serial})
	}
	return cachedSession{encoded: c.buffer}
}

// decode undoes encode. Any goroutine may call it.
func (c *sessionCache) decode(s cachedSession) (storedSession, error) {
	if s.object != nil {
		return *s.object, nil
	}
	if len(s.encoded) == 0 {
		return storedSession{}, nil
	}
	rest := fields{b: s.encoded}
	serial := rest.number()
	if known := c.slot(serial).Load(); known != nil && known.serial == serial {
		return known.storedSession, nil
	}
	chain := sessionChain{first: int64(rest.number()), last: int64(rest.number()), changes: int(rest.number())}
	record, err := decodeSession(rest.b)
	if err != nil {
		return storedSession{}, err
	}
	session := storedSession{(*approval.Session)(nil).With(record), chain}
	c.slot(serial).Store(&decodedSession{session, serial})
	return session, nil
}

func (c *sessionCache) slot(serial uint64) *atomic.Pointer[decodedSession] {
	return &c.decoded[serial%uint64(len(c.decoded))]
}
