package ledger

import (
	"context"
	"slices"

	"github.com/assent-pdp/assent/pdp/internal/approval"
)

// A session's record is whole, or a change to the record before it. So a call writes what it adds, not all that the
// session holds, and a session that is not cached is read from a short chain of entries.

const (
	// maxSessionChanges is the longest that such a chain gets.
	maxSessionChanges = 64
	// A session of up to alwaysWholeBytes is always written whole.
	alwaysWholeBytes = 128
)

// storedSession is a session, and where the log has it. Its zero value is one that has never been written.
type storedSession struct {
	*approval.Session
	sessionChain
}

type sessionChain struct {
	first, last int64 // the entries of its latest whole record, and of its latest record
	changes     int   // how many records follow the whole one
}

// sessions is an approval.Sessions. It holds those that one command has read or put.
type sessions struct {
	tx      *Tx
	byName  map[string]storedSession
	encoded []byte // a buffer
}

func newSessions(tx *Tx) *sessions {
	t := &sessions{tx: tx, byName: map[string]storedSession{}}
	tx.tables, tx.sessions = append(tx.tables, t), t
	return t
}

func (t *sessions) Get(name string) *approval.Session { return t.stored(name).Session }

func (t *sessions) stored(name string) storedSession {
	tx := t.tx
	if !tx.head.GetHasSessions() {
		return storedSession{}
	}
	session, known := t.byName[name]
	if !known && tx.err == nil {
		session, tx.err = tx.loadSession(keyOf(kindSession, name))
		t.byName[name] = session
	}
	return session
}

func (tx *Tx) loadSession(key string) (storedSession, error) {
	found, _, err := tx.caches.sessions.load(&tx.view, key, func(index int64) (cachedSession, error) {
		session, err := tx.readSession(key, index)
		if err != nil {
			return cachedSession{}, err
		}
		return tx.caches.sessions.encode(session), nil
	})
	if err != nil {
		return storedSession{}, err
	}
	return tx.caches.sessions.decode(found)
}

func (v *view) readSession(key string, last int64) (storedSession, error) {
	session := storedSession{sessionChain: sessionChain{last: last}}
	var chain []*approval.SessionRecord
	for session.first = last; ; session.changes++ {
		encoded, _, err := v.valueAt(key, session.first)
		if err != nil {
			return session, err
		}
		record, err := decodeSession(encoded)
		if err != nil {
			return session, err
		}
		chain = append(chain, record)
		if record.PreviousEntry == nil {
			break
		}
		if *record.PreviousEntry >= session.first {
			return session, damagedLog("a session's record in entry %d follows a later one", session.first)
		}
		session.first = *record.PreviousEntry
	}
	for _, record := range slices.Backward(chain) {
		session.Session = session.With(record)
	}
	return session, nil
}

func decodeSession(encoded []byte) (*approval.SessionRecord, error) {
	record, err := approval.ParseSessionRecord(encoded)
	if err != nil {
		return nil, damagedLog("a stored session cannot be read: %v", err)
	}
	return record, nil
}

// Put stages the record at once, so the command must go on to log an entry.
func (t *sessions) Put(name string, session *approval.Session, change *approval.SessionRecord) {
	tx, key := t.tx, keyOf(kindSession, name)
	before, index := t.stored(name), tx.nextIndex()
	if !tx.head.GetHasSessions() {
		tx.EditHead().HasSessions = true
	}
	after := storedSession{session, sessionChain{first: before.first, last: index, changes: before.changes + 1}}
	// An entry keeps one record for each key, so a second one in it must be whole.
	if change == nil || before.Session == nil || before.last == index || session.Bytes() <= alwaysWholeBytes ||
		after.changes > min(session.Len()/4, maxSessionChanges) {
		change, after.first, after.changes = session.Record(), index, 0
	} else {
		change.PreviousEntry = new(before.last)
	}
	t.encoded = change.Append(t.encoded[:0])
	tx.records, tx.changed = appendRecord(tx.records, key, t.encoded), true
	t.byName[name] = after
	if !tx.willBeUndone() {
		tx.caches.sessions.put(cacheKeyOf(key), tx.caches.sessions.encode(after), index)
	}
}

func (t *sessions) stageChanges() {}

func (t *sessions) reset() { t.byName = emptied(t.byName) }

// LikelyMemory gives a session's memory as far as this server knows. It asks nobody, and may be wrong.
func (l *Ledger) LikelyMemory(name string) *approval.Memory {
	session, _ := l.knownSession(name)
	return session.Memory(l.moment())
}

// knownSession gives a session from the cache, and says whether it is both the latest and committed.
func (l *Ledger) knownSession(name string) (_ *approval.Session, isCertain bool) {
	if !l.head.Load().GetHasSessions() {
		return nil, true
	}
	// This is read first, because a later commit can take the place in the log of one that has failed.
	committed := l.sessions.committed.Load()
	found, isLatest := l.sessions.get(keyOf(kindSession, name), make([]byte, 0, 512))
	session, err := l.sessions.decode(found)
	return session.Session, isLatest && session.last < committed && err == nil
}

// Session gives a session and its memory as they were committed, no older than this server's last commit or Refresh.
func (l *Ledger) Session(ctx context.Context, name string) (*approval.Session, *approval.Memory, error) {
	session, isCertain := l.knownSession(name)
	if !isCertain {
		var found *approval.Session
		err := l.Do(ctx, Command{DeferLog: true, Apply: func(tx *Tx) error {
			found = tx.Sessions.Get(name)
			if found == nil && tx.err == nil {
				tx.caches.sessions.put(cacheKeyOf(keyOf(kindSession, name)), cachedSession{}, noEntry)
			}
			return nil
		}})
		if err != nil {
			return nil, nil, err
		}
		session = found
	}
	now := l.moment()
	session = session.AsOf(now)
	return session, session.Memory(now), nil
}

// retainSession deals with a session's record in an entry that is being erased, and reports whether the entry must keep
// an empty one. A session that still holds values moves whole to the step's own entry, so that a later prune can take
// them once they have run out.
func (p *pruneStep) retainSession(key string, index int64) (keepEmpty bool) {
	name := key[1 : 1+approval.KeySize]
	session := p.sessions.stored(name)
	left := session.AsOf(p.Moment)
	switch {
	case p.err != nil, session.first >= p.to:
		return false
	case left.Len() == 0 && session.last < p.to:
		return session.last == index
	default:
		p.sessions.Put(name, left, nil)
		return false
	}
}
