package ledger_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/approval"
	"github.com/assent-pdp/assent/pdp/internal/approval/inmemory"
	"github.com/assent-pdp/assent/pdp/internal/ledger"
)

func TestSession_DuringACommitThatFails_ShowsNothingOfIt(t *testing.T) {
	name := &assentv1.SessionName{Runner: "runner", Id: "chat"}
	key := approval.SessionKey(name)
	leave := func(value string) func(*ledger.Tx) error {
		return func(tx *ledger.Tx) error {
			tx.Leave(key, []*assentv1.Remember{{ValueJson: value}})
			tx.Log("", &assentv1.Event{})
			return nil
		}
	}
	for change, apply := range map[string]func(*ledger.Tx) error{
		"adding":   leave(`"verified"`),
		"clearing": func(tx *ledger.Tx) error { tx.ClearSession("admin", name); return nil },
	} {
		t.Run(change, func(t *testing.T) {
			onEachStore(t, func(t *testing.T, site *site) {
				s, store := site.openHooked(never)
				s.do(leave(`"untrusted"`))

				started, released := make(chan struct{}), make(chan struct{})
				release := sync.OnceFunc(func() { close(released) })
				defer release()
				store.around.Store(new(func(func() error) error {
					store.around.Store(nil)
					close(started)
					<-released
					return errors.New("the disk is full")
				}))
				var callers sync.WaitGroup
				callers.Go(func() { assert.Error(t, s.Do(t.Context(), ledger.Command{Apply: apply})) })
				<-started

				read := make(chan *approval.Memory, 1)
				callers.Go(func() {
					_, memory, err := s.Session(t.Context(), key)
					assert.NoError(t, err)
					read <- memory
				})
				require.Eventually(t, func() bool { return s.Waiting()+len(read) > 0 }, time.Minute, time.Millisecond)
				release()
				callers.Wait()
				assert.EqualValues(t, []any{"untrusted"}, (<-read).Values())
			})
		})
	}
}

func TestSessions_UnderRandomWorkAndFailedCommits_HoldWhatAModelDoes(t *testing.T) {
	const sessions, steps, neverCommitted = 8, 600, "never committed"
	name := func(n int) *assentv1.SessionName {
		return &assentv1.SessionName{Runner: "runner", Id: strconv.Itoa(n % sessions)}
	}
	// The sessions range from a few short values to a hundred, so each way of storing and caching one is met.
	valuesFor := func(n int, random *rand.Rand) (values []*assentv1.Remember) {
		for range 1 + random.IntN(1+2*n) {
			v := &assentv1.Remember{
				ValueJson:    fmt.Sprintf(`"%d%s"`, random.IntN(3+3*n*n), strings.Repeat("x", n%3*70)),
				AfterSuccess: random.IntN(3) == 0,
			}
			if random.IntN(8) > 0 {
				v.Duration = durationpb.New(time.Duration(1+random.IntN(90)) * time.Minute)
			}
			values = append(values, v)
		}
		return values
	}
	onEachStore(t, func(t *testing.T, site *site) {
		require.NoError(t, site.start().Close())
		var (
			servers []*server
			stores  []*hookedStore
			readers sync.WaitGroup
		)
		reading, stop := context.WithCancel(t.Context())
		defer readers.Wait()
		defer stop()
		for len(servers) == 0 || len(servers) == 1 && site.database != "" {
			store := &hookedStore{Store: site.store()}
			s := site.openWith(store, site.config())
			servers, stores = append(servers, s), append(stores, store)
			readers.Go(func() {
				for n := 0; reading.Err() == nil; n++ {
					_, memory, _ := s.Session(reading, approval.SessionKey(name(n)))
					assert.NotContains(t, memory.Values(), neverCommitted)
					time.Sleep(200 * time.Microsecond)
				}
			})
		}

		random, model := rand.New(rand.NewPCG(7, 8)), inmemory.NewState(servers[0].Now(), version)
		for step := range steps {
			n, which := random.IntN(sessions), random.IntN(len(servers))
			s, key := servers[which], approval.SessionKey(name(n))
			site.pass(time.Duration(random.IntN(60)) * time.Second)
			model.Now = s.Now()
			switch choice := random.IntN(100); {
			case step%250 == 249:
				s.prune(s.Now().Add(-time.Hour))
			case choice == 0:
				s.do(func(tx *ledger.Tx) error { tx.ClearSession("admin", name(n)); return nil })
				model.ClearSession("admin", name(n))
			case choice < 4:
				require.Error(t, s.Do(t.Context(), ledger.Command{Apply: func(tx *ledger.Tx) error {
					tx.Leave(key, []*assentv1.Remember{{ValueJson: strconv.Quote(neverCommitted)}})
					tx.Log("", &assentv1.Event{})
					stores[which].around.Store(new(func(func() error) error {
						stores[which].around.Store(nil)
						return errors.New("the disk is full")
					}))
					return nil
				}}))
			default:
				values := valuesFor(n, random)
				s.do(func(tx *ledger.Tx) error { tx.Leave(key, values); tx.Log("", &assentv1.Event{}); return nil })
				model.Leave(key, values)
			}

			s = servers[random.IntN(len(servers))]
			require.NoError(t, s.Refresh(t.Context()))
			_, memory, err := s.Session(t.Context(), key)
			require.NoError(t, err)
			want := model.Sessions.Get(key).Memory(model.Moment)
			require.Equal(t, fmt.Sprint(want.Values()), fmt.Sprint(memory.Values()), "at step %d", step)
		}
		require.NoError(t, site.check())
	})
}
