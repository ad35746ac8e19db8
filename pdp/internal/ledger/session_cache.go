package ledger

import (
	"sync/atomic"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/assent-pdp/assent/pdp/internal/approval"
)

// These bound a small session. So the recent ones take at most about 18 MiB, and their bases three times that.
const maxSmallBytes, maxSmallValues = 1024, 32

// sessionCache keeps a small session encoded. Most are small, and as objects they would cost the collector more than it
// costs to decode them.
type sessionCache struct {
	*cache[storedSession]
	// committed is the log's size when the sequencer last saw it. Sessions from later entries are cached for the
	// commands that follow in the same transaction, which may yet fail.
	committed atomic.Int64
	encoding  []byte // the last that encode gave
}

// cachedSession is encoded as its chain and its whole record. With neither bytes nor an object, it is a session that
// has never been written.
type cachedSession = cached[storedSession]

func newSessionCache() *sessionCache {
	return &sessionCache{cache: newCache[storedSession](maxCachedSessionBytes)}
}

// encode gives a session as the cache keeps it. Its bytes last until the next call.
func (c *sessionCache) encode(s storedSession) cachedSession {
	if s.Bytes() > maxSmallBytes || s.Len() > maxSmallValues {
		return cachedSession{object: &s, objectSize: 256 + 176*s.Len() + 2*s.Bytes()}
	}
	c.encoding = c.encoding[:0]
	for _, number := range [...]int64{s.first, s.last, int64(s.changes)} {
		c.encoding = protowire.AppendVarint(c.encoding, uint64(number))
	}
	c.encoding = s.Record().Append(c.encoding)
	if s.Len() == 0 { // its record leaves out its time, so decoding that would give another session than this
		return cachedSession{encoded: c.encoding}
	}
	return cachedSession{encoded: c.encoding, object: &s}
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
	chain := sessionChain{first: int64(rest.number()), last: int64(rest.number()), changes: int(rest.number())}
	record, err := decodeSession(rest.b)
	if err != nil {
		return storedSession{}, err
	}
	session := storedSession{(*approval.Session)(nil).With(record), chain}
	c.keepAWhile(s.version, &session)
	return session, nil
}
