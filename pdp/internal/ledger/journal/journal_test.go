package journal_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/internal/ledger"
	"github.com/assent-pdp/assent/pdp/internal/ledger/journal"
	"github.com/assent-pdp/assent/pdp/internal/ledger/sqlstore"
)

// lossy is a store that can lose the reply to a commit.
type lossy struct {
	ledger.Store
	lose bool
}

type lossyWriter struct {
	ledger.Writer
	store *lossy
}

func (s *lossy) Writer() ledger.Writer { return lossyWriter{s.Store.Writer(), s} }

var errLost = errors.New("the reply was lost")

func (w lossyWriter) Commit(ctx context.Context, head []byte, notable bool) error {
	err := w.Writer.Commit(ctx, head, notable)
	if err == nil && w.store.lose {
		return errLost
	}
	return err
}

type contents map[ledger.Table]map[string][]byte

func (c contents) rows(table ledger.Table, from string, limit int) (rows []ledger.Row) {
	for _, key := range slices.Sorted(maps.Keys(c[table])) {
		if key >= from && len(rows) < limit {
			rows = append(rows, ledger.Row{Key: key, Record: c[table][key]})
		}
	}
	return rows
}

// Two processes take turns, are restarted, roll back and lose replies, and always agree with a map.
func TestStore_RandomHistories_MatchAMap(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random, ctx, file := rand.New(rand.NewPCG(seed, 0)), t.Context(), filepath.Join(t.TempDir(), "ledger")
			var bases [2]*lossy
			var stores [2]*journal.Store
			restart := func(i int) {
				base, err := sqlstore.OpenBareSQLite(ctx, file)
				require.NoError(t, err)
				t.Cleanup(func() { _ = base.Close() })
				bases[i] = &lossy{Store: base}
				stores[i] = journal.Over(bases[i], []int{500, 1500}[seed%2])
			}
			restart(0)
			restart(1)
			tables := []ledger.Table{ledger.Requests, ledger.Charges}
			key := func() string { return fmt.Sprint(random.IntN(100)) }
			agrees := func(r ledger.Reader, want contents) {
				table, from, limit := tables[random.IntN(2)], key(), 1+random.IntN(20)
				rows, err := r.Scan(ctx, table, from, "z", limit)
				require.NoError(t, err)
				require.Equal(t, fmt.Sprint(want.rows(table, from, limit)), fmt.Sprint(rows))
				rows, err = r.Get(ctx, table, []string{from})
				require.NoError(t, err)
				require.Equal(t, want[table][from], append(rows, ledger.Row{})[0].Record)
			}

			committed, turn := contents{tables[0]: {}, tables[1]: {}}, 0
			for step := range 1200 {
				if random.IntN(60) == 0 {
					turn = 1 - turn
				}
				if random.IntN(200) == 0 {
					restart(turn)
				}
				w := stores[turn].Writer()
				_, _, err := w.Begin(ctx)
				require.NoError(t, err)
				draft := contents{
					tables[0]: maps.Clone(committed[tables[0]]),
					tables[1]: maps.Clone(committed[tables[1]]),
				}
				for range random.IntN(5) {
					table, row := tables[random.IntN(2)], ledger.Row{Key: key()}
					delete(draft[table], row.Key)
					if random.IntN(3) > 0 {
						row.Record = fmt.Append(nil, step)
						draft[table][row.Key] = row.Record
					}
					require.NoError(t, w.Put(ctx, table, []ledger.Row{row}))
					agrees(w, draft)
				}
				agrees(stores[turn], committed)

				if bases[turn].lose = random.IntN(20) == 0; random.IntN(20) == 0 {
					w.Rollback()
				} else if err, committed = w.Commit(ctx, []byte("head"), false), draft; !errors.Is(err, errLost) {
					require.NoError(t, err)
				}
				if random.IntN(40) == 0 {
					agrees(stores[1-turn], committed)
					require.NoError(t,
						stores[turn].Snapshot(ctx, func(r ledger.Reader) error { agrees(r, committed); return nil }))
				}
			}
			records, err := bases[0].Scan(ctx, journal.Table, "", "\xff", 2000)
			require.NoError(t, err)
			require.Less(t, len(records), []int{250, 600}[seed%2], "the journal is kept short")
		})
	}
}
