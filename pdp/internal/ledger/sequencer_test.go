package ledger_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/mod/sumdb/tlog"

	ledgerv2 "github.com/assent-pdp/assent/gen/assent/ledger/v2"
	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/approval"
	"github.com/assent-pdp/assent/pdp/internal/ledger"
)

// hookedStore is a real store whose commits a test can hold up or fail.
type hookedStore struct {
	ledger.Store
	around atomic.Pointer[func(commit func() error) error]
}

type hookedWriter struct {
	ledger.Writer
	store *hookedStore
}

func (s *hookedStore) Writer() ledger.Writer { return hookedWriter{s.Store.Writer(), s} }

func (w hookedWriter) Commit(ctx context.Context, head []byte, notable bool) error {
	commit := func() error { return w.Writer.Commit(ctx, head, notable) }
	if around := w.store.around.Load(); around != nil {
		return (*around)(commit)
	}
	return commit()
}

// holdNextCommit blocks a commit: started is closed once it is blocked, and release lets it go on.
func (s *hookedStore) holdNextCommit() (started chan struct{}, release func()) {
	started, released := make(chan struct{}), make(chan struct{})
	s.around.Store(new(func(commit func() error) error {
		s.around.Store(nil)
		close(started)
		<-released
		return commit()
	}))
	return started, sync.OnceFunc(func() { close(released) })
}

const never = time.Hour

// openHooked gives a server that has no index to merge, so that every commit is the test's own.
func (s *site) openHooked(stallAfter time.Duration) (*server, *hookedStore) {
	store, config := &hookedStore{Store: s.store()}, s.config()
	config.StallAfter, config.TailEntries = stallAfter, 0
	return s.openWith(store, config), store
}

// mention only logs, as a Check that changes nothing does.
func mention(name string) ledger.Command {
	return ledger.Command{DeferLog: true, Apply: func(tx *ledger.Tx) error {
		tx.Log("", &assentv1.Event{Actor: name, What: &assentv1.Event_Decided{Decided: &assentv1.Decided{}}})
		return nil
	}}
}

// increment reads a record, changes it and logs its new value.
var increment = ledger.Command{Apply: func(tx *ledger.Tx) error {
	n := tx.Backlogs.Get("counter").GetPending() + 1
	tx.Backlogs.Put("counter", &ledgerv2.Backlog{Pending: n})
	tx.Log("", &assentv1.Event{Actor: fmt.Sprint(n)})
	return nil
}}

func increments(n int) (commands []ledger.Command) {
	for range n {
		commands = append(commands, increment)
	}
	return commands
}

func (s *server) head() *ledgerv2.Head {
	head, err := s.Head(s.t.Context())
	require.NoError(s.t, err)
	return head
}

func (s *server) loggedNames() (names []string) {
	page, err := s.Events(s.t.Context(), ledger.Span{To: s.head().GetSize()}, 10_000)
	require.NoError(s.t, err)
	for _, event := range page.Events {
		names = append(names, event.GetActor())
	}
	return names
}

// queueBehindACommit holds the sequencer in a commit until all the commands are waiting, and gives their errors.
func queueBehindACommit(t *testing.T, s *server, store *hookedStore, commands []ledger.Command, held func()) []error {
	started, release := store.holdNextCommit()
	defer release()
	var callers sync.WaitGroup
	callers.Go(func() { assert.NoError(t, s.Do(t.Context(), increment)) })
	<-started
	errs := make([]error, len(commands))
	var refused atomic.Int64
	for i, command := range commands {
		callers.Go(func() {
			if errs[i] = s.Do(t.Context(), command); errs[i] != nil {
				refused.Add(1)
			}
		})
	}
	require.Eventually(t, func() bool { return s.Waiting()+int(refused.Load()) >= len(commands) },
		time.Minute, time.Millisecond)
	held()
	release()
	callers.Wait()
	return errs
}

func TestDo_OnTwoServers_MakesOneWholeTree(t *testing.T) {
	onEachStore(t, func(t *testing.T, site *site) {
		servers := []*server{site.open(), site.open()}
		const writers, each = 8, 25
		var callers sync.WaitGroup
		for i := range writers {
			callers.Go(func() {
				for range each {
					assert.NoError(t, servers[i%2].Do(t.Context(), increment))
				}
			})
		}
		followed := 0
		for event := range servers[0].Follow(t.Context(), 0) {
			if followed++; !assert.Equal(t, fmt.Sprint(followed), event.GetActor()) || followed == writers*each {
				break
			}
		}
		callers.Wait()

		// Build the tree again with tlog alone.
		var hashes []tlog.Hash
		reader := tlog.HashReaderFunc(func(indexes []int64) (found []tlog.Hash, _ error) {
			for _, i := range indexes {
				found = append(found, hashes[i])
			}
			return found, nil
		})
		for i := range int64(writers * each) {
			entry, err := servers[1].Entry(t.Context(), i)
			require.NoError(t, err)
			leaf := ledger.LeafHash(i, entry.Time, sha256.Sum256(entry.Payload()))
			added, err := tlog.StoredHashesForRecordHash(i, leaf, reader)
			require.NoError(t, err)
			hashes = append(hashes, added...)
		}
		root, err := tlog.TreeHash(writers*each, reader)
		require.NoError(t, err)
		assert.Equal(t, root, ledger.Root(servers[1].head().GetFrontier()))
		assert.NoError(t, site.check())
	})
}

func TestDo_CommandsThatWait_ShareACommit(t *testing.T) {
	onEachStore(t, func(t *testing.T, site *site) {
		s, store := site.openHooked(never)
		require.NoError(t, errors.Join(queueBehindACommit(t, s, store, increments(100), func() {})...))
		assert.Equal(t, []int64{101, 2}, []int64{s.head().GetSize(), s.head().GetCommits()})
	})
}

func TestClose_WithDeferredEntries_LogsThemAll(t *testing.T) {
	onEachStore(t, func(t *testing.T, site *site) {
		s := site.open()
		var answered []string
		for i := range 1200 {
			answered = append(answered, fmt.Sprint(i))
			require.NoError(t, s.Do(t.Context(), mention(answered[i])))
		}
		require.NoError(t, s.Close())
		assert.Equal(t, answered, site.open().loggedNames())
	})
}

func TestDo_OneCommandPanics_ItFailsAlone(t *testing.T) {
	onEachStore(t, func(t *testing.T, site *site) {
		s, store := site.openHooked(never)
		bad := ledger.Command{Apply: func(tx *ledger.Tx) error {
			_ = increment.Apply(tx)
			panic("halfway")
		}}
		errs := queueBehindACommit(t, s, store, append(increments(2), bad), func() {})
		require.NoError(t, errors.Join(errs[:2]...))
		bad.DeferLog = true
		for _, err := range []error{errs[2], s.Do(t.Context(), bad)} {
			require.ErrorContains(t, err, "halfway")
			require.NotErrorIs(t, err, ledger.ErrUnavailable, "the store is not at fault")
		}
		require.NoError(t, s.Fault())
		require.NoError(t, s.Do(t.Context(), increment))
		assert.Equal(t, []string{"1", "2", "3", "4"}, s.loggedNames())
	})
}

func TestDo_CommitInDoubt_LogsDeferredEntriesOnce(t *testing.T) {
	onEachStore(t, func(t *testing.T, site *site) {
		s, store := site.openHooked(never)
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
			require.NoError(t, s.Do(t.Context(), mention(fmt.Sprint(landed))))
			require.Eventually(t, func() bool { return !s.Healthy() }, time.Minute, time.Millisecond)
			require.ErrorIs(t, s.Do(t.Context(), increment), ledger.ErrUnavailable)
			require.ErrorIs(t, s.Do(t.Context(), mention("refused")), ledger.ErrUnavailable,
				"what cannot be logged is not answered")

			store.around.Store(nil)
			require.Eventually(t, s.Healthy, time.Minute, time.Millisecond)
			assert.Equal(t, want, s.loggedNames())
		}
		require.NoError(t, s.Do(t.Context(), increment))
		assert.Equal(t, append(want, "1"), s.loggedNames())
	})
}

func TestDo_StoreStalls_IsUnavailableThenHeals(t *testing.T) {
	onEachStore(t, func(t *testing.T, site *site) {
		s, store := site.openHooked(300 * time.Millisecond)
		_, release := store.holdNextCommit()
		defer release()
		require.ErrorIs(t, s.Do(t.Context(), increment), ledger.ErrUnavailable)
		require.ErrorIs(t, s.Do(t.Context(), mention("refused")), ledger.ErrUnavailable)
		assert.False(t, s.Healthy())

		release()
		require.Eventually(t, func() bool { return s.Do(t.Context(), increment) == nil }, time.Minute, time.Millisecond)
		assert.NotContains(t, s.loggedNames(), "refused")
	})
}

func TestDo_LaneIsFull_TheNextHasRoom(t *testing.T) {
	onEachStore(t, func(t *testing.T, site *site) {
		s, store := site.openHooked(never)
		gone, giveUp := context.WithCancel(t.Context())
		giveUp()
		// join leaves a command in the queue, or is refused, without waiting for its answer.
		join := func(lane ledger.Lane) error {
			command := mention("abandoned")
			command.Lane = lane
			return s.Do(gone, command)
		}
		errs := queueBehindACommit(t, s, store, increments(10), func() {
			for _, lane := range []ledger.Lane{ledger.ForCalls, ledger.ForEndings, ledger.ForPeople} {
				joined := 0
				for joined < 10_000 && errors.Is(join(lane), context.Canceled) {
					joined++
				}
				assert.Greater(t, joined, 200, "lane %d", lane)
				assert.ErrorIs(t, join(lane), ledger.ErrOverloaded)
			}
		})
		require.NoError(t, errors.Join(errs...))
		require.Eventually(t, func() bool { return s.Do(t.Context(), increment) == nil }, time.Minute, time.Millisecond)
		assert.Len(t, s.loggedNames(), 12, "a command that was given up in the queue is not run")
	})
}

func TestVerify_Approved_IsAppliedOnce(t *testing.T) {
	onEachStore(t, func(t *testing.T, site *site) {
		s := site.start()
		r := request{id: "r", actor: "a", amount: 200, attempt: "1"}
		s.approve(s.decide(r).Review)

		p := r.propose(s.Now())
		voted := s.VotedReview(p)
		require.NotNil(t, voted, "its voters can be checked before the sequencer is visited")
		p.VoterCheck = approval.VoterCheck{ReviewID: voted.GetId(), Voters: []string{lee.ID}}
		var answers []*approval.Answer
		s.do(func(tx *ledger.Tx) error {
			answer, err := tx.Decide(p)
			answers = append(answers, answer)
			return err
		})
		require.Len(t, answers, 1)
		assert.NotNil(t, answers[0].Permit)
	})
}
