package storetest

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/mod/sumdb/tlog"

	ledgerv1 "github.com/assent-pdp/assent/gen/assent/ledger/v1"
	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/ledger"
)

// rigged is a real store whose next commits a test can interfere with.
type rigged struct {
	ledger.Store
	around atomic.Pointer[func(commit func() error) error]
}

func (r *rigged) Writer() ledger.Writer { return &commitHook{r.Store.Writer(), r} }

type commitHook struct {
	ledger.Writer
	store *rigged
}

func (w *commitHook) Commit(ctx context.Context, head []byte, notable bool) error {
	commit := func() error { return w.Writer.Commit(ctx, head, notable) }
	if around := w.store.around.Load(); around != nil {
		return (*around)(commit)
	}
	return commit()
}

// holdNextCommit blocks a commit: started is closed once it is blocked, and release lets it go on.
func (r *rigged) holdNextCommit() (started chan struct{}, release func()) {
	started, released := make(chan struct{}), make(chan struct{})
	r.around.Store(new(func(commit func() error) error {
		r.around.Store(nil)
		close(started)
		<-released
		return commit()
	}))
	return started, sync.OnceFunc(func() { close(released) })
}

func (db Database) ledger(t *testing.T, stallAfter time.Duration) (*ledger.Ledger, *rigged) {
	store := &rigged{Store: db.store(t)}
	l, err := ledger.Open(t.Context(), store,
		ledger.Config{StallAfter: stallAfter, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	t.Cleanup(func() { _ = l.Close() })
	return l, store
}

const never = time.Hour

// mention is a command that only logs, as a Check that changes nothing does.
func mention(name string) ledger.Command {
	return ledger.Command{DeferLog: true, Apply: func(tx *ledger.Tx) error {
		tx.Log("", &assentv1.Event{Actor: name, What: &assentv1.Event_Decided{Decided: &assentv1.Decided{}}})
		return nil
	}}
}

// increment is a command that reads a record, changes it and logs.
func increment() ledger.Command {
	return ledger.Command{Apply: func(tx *ledger.Tx) error {
		n := tx.Backlogs.Get("counter").GetPending() + 1
		tx.Backlogs.Put("counter", &ledgerv1.Backlog{Pending: n})
		tx.Log("request", &assentv1.Event{Actor: fmt.Sprint(n)})
		return nil
	}}
}

func logged(t *testing.T, r ledger.Reader) (names []string) {
	for _, entry := range entries(t, r) {
		event, err := entry.Event()
		require.NoError(t, err)
		names = append(names, event.GetActor())
	}
	return names
}

func twoWritersOneTree(t *testing.T, db Database) {
	a, store := db.ledger(t, never)
	b, _ := db.ledger(t, never)
	const writers, each = 8, 25
	var wg sync.WaitGroup
	for i := range writers {
		wg.Go(func() {
			l := []*ledger.Ledger{a, b}[i%2]
			for range each {
				assert.NoError(t, l.Do(t.Context(), increment()))
				_, err := l.Events(t.Context(), ledger.Span{To: 1000, Limit: 50}, nil)
				assert.NoError(t, err)
			}
		})
	}
	var followed int
	for event := range a.Follow(t.Context(), 0) {
		if followed++; !assert.Equal(t, fmt.Sprint(followed), event.GetActor()) || followed == writers*each {
			break
		}
	}
	wg.Wait()

	// Build the tree again with tlog alone.
	var hashes []tlog.Hash
	reader := tlog.HashReaderFunc(func(indexes []int64) (found []tlog.Hash, _ error) {
		for _, i := range indexes {
			found = append(found, hashes[i])
		}
		return found, nil
	})
	all := entries(t, store)
	for i, entry := range all {
		require.EqualValues(t, i, entry.Index)
		require.EqualValues(t, i, entry.TraceBefore)
		require.GreaterOrEqual(t, entry.Time, all[max(i-1, 0)].Time)
		payloadHash := sha256.Sum256(entry.Payload)
		added, err := tlog.StoredHashesForRecordHash(entry.Index, ledger.LeafHash(entry.Index, entry.Time, payloadHash),
			reader)
		require.NoError(t, err)
		want := payloadHash[:]
		for _, hash := range added {
			want = append(want, hash[:]...)
		}
		require.Equal(t, want, entry.Hashes)
		hashes = append(hashes, added...)
	}
	root, err := tlog.TreeHash(writers*each, reader)
	require.NoError(t, err)
	head, err := b.Head(t.Context())
	require.NoError(t, err)
	assert.Equal(t, root, ledger.Root(head.GetFrontier()))
}

// queueBehindACommit holds the sequencer in a commit until n commands are waiting, and gives their errors.
func queueBehindACommit(
	t *testing.T, l *ledger.Ledger, store *rigged, commands []ledger.Command, whileHeld func(),
) []error {
	started, release := store.holdNextCommit()
	defer release()
	var wg sync.WaitGroup
	wg.Go(func() { assert.NoError(t, l.Do(t.Context(), increment())) })
	<-started
	errs := make([]error, len(commands))
	for i, command := range commands {
		wg.Go(func() { errs[i] = l.Do(t.Context(), command) })
	}
	require.Eventually(t, func() bool { return l.Waiting() == len(commands) }, time.Minute, time.Millisecond)
	whileHeld()
	release()
	wg.Wait()
	return errs
}

func increments(n int) (commands []ledger.Command) {
	for range n {
		commands = append(commands, increment())
	}
	return commands
}

func waitingCommandsShareACommit(t *testing.T, db Database) {
	l, store := db.ledger(t, never)
	require.NoError(t, errors.Join(queueBehindACommit(t, l, store, increments(100), func() {})...))
	head, err := l.Head(t.Context())
	require.NoError(t, err)
	assert.EqualValues(t, []int64{101, 2}, []int64{head.GetSize(), head.GetCommits()})
}

func deferredEntriesAreLogged(t *testing.T, db Database) {
	l, _ := db.ledger(t, never)
	var answered []string
	for i := range 1200 {
		answered = append(answered, fmt.Sprint(i))
		require.NoError(t, l.Do(t.Context(), mention(answered[i])))
	}
	require.NoError(t, l.Close())
	assert.Equal(t, answered, logged(t, db.store(t)))
}

func badCommandFailsAlone(t *testing.T, db Database) {
	l, store := db.ledger(t, never)
	bad := ledger.Command{Apply: func(tx *ledger.Tx) error {
		_ = increment().Apply(tx)
		panic("halfway")
	}}
	errs := queueBehindACommit(t, l, store, append(increments(2), bad), func() {})
	require.NoError(t, errors.Join(errs[:2]...))
	require.ErrorIs(t, errs[2], ledger.ErrUnavailable)
	require.NoError(t, l.Do(t.Context(), increment()))
	assert.Equal(t, []string{"1", "2", "3", "4"}, logged(t, store))
}

func commitInDoubt(t *testing.T, db Database) {
	l, store := db.ledger(t, never)
	var want []string
	for _, landed := range []bool{true, false} {
		var first sync.Once
		store.around.Store(new(func(commit func() error) error {
			if landed {
				first.Do(func() { assert.NoError(t, commit()) })
			}
			return errors.New("connection lost")
		}))
		want = append(want, fmt.Sprint(landed))
		require.NoError(t, l.Do(t.Context(), mention(fmt.Sprint(landed))))
		require.Eventually(t, func() bool { return !l.Healthy() }, time.Minute, time.Millisecond)
		require.ErrorIs(t, l.Do(t.Context(), increment()), ledger.ErrUnavailable)
		require.ErrorIs(t, l.Do(t.Context(), mention("refused")), ledger.ErrUnavailable,
			"what cannot be logged is not answered")

		store.around.Store(nil)
		require.Eventually(t, l.Healthy, time.Minute, time.Millisecond)
		assert.Equal(t, want, logged(t, store))
	}
	require.NoError(t, l.Do(t.Context(), increment()))
	assert.Equal(t, append(want, "1"), logged(t, store))
}

func stalledStore(t *testing.T, db Database) {
	l, store := db.ledger(t, 300*time.Millisecond)
	_, release := store.holdNextCommit()
	defer release()
	require.ErrorIs(t, l.Do(t.Context(), increment()), ledger.ErrUnavailable)
	require.ErrorIs(t, l.Do(t.Context(), mention("refused")), ledger.ErrUnavailable)
	assert.False(t, l.Healthy())

	release()
	require.Eventually(t, func() bool { return l.Do(t.Context(), increment()) == nil }, time.Minute, time.Millisecond)
	assert.NotContains(t, logged(t, store), "refused")
}

func fullQueue(t *testing.T, db Database) {
	l, store := db.ledger(t, never)
	ending := make(chan error)
	errs := queueBehindACommit(t, l, store, increments(1024), func() {
		require.ErrorIs(t, l.Do(t.Context(), mention("refused")), ledger.ErrOverloaded)

		late, giveUp := context.WithCancel(t.Context())
		giveUp()
		command := mention("late")
		command.Lane = ledger.ForEndings
		require.ErrorIs(t, l.Do(late, command), context.Canceled)

		command = mention("ending")
		command.Lane = ledger.ForEndings
		go func() { ending <- l.Do(t.Context(), command) }()
		require.Eventually(t, func() bool { return l.Waiting() == 1026 }, time.Minute, time.Millisecond)
	})
	require.NoError(t, errors.Join(append(errs, <-ending, l.Flush(t.Context()))...))
	assert.Equal(t, []string{"1025", "ending"}, logged(t, store)[1024:])
}
