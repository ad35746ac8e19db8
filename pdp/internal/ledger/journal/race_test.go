package journal_test

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/assent-pdp/assent/pdp/internal/ledger"
	"github.com/assent-pdp/assent/pdp/internal/ledger/journal"
	"github.com/assent-pdp/assent/pdp/internal/ledger/sqlstore"
)

// Two stores on one file count up together, while readers of each hold them to what has been committed.
func TestStore_WritersAndReadersAtOnce_NoRowIsStaleOrLost(t *testing.T) {
	const each, counters = 150, 20
	file := filepath.Join(t.TempDir(), "ledger")
	var (
		committed [counters]atomic.Int64
		writing   atomic.Int64
	)
	all, ctx := errgroup.WithContext(t.Context())
	read := func(r ledger.Reader, counter int) (int64, error) {
		atLeast := committed[counter].Load()
		rows, err := r.Get(ctx, ledger.Requests, []string{fmt.Sprint(counter)})
		n, _ := strconv.ParseInt(string(append(rows, ledger.Row{})[0].Record), 10, 64)
		if err == nil && n < atLeast {
			err = fmt.Errorf("counter %d reads %d after %d commits", counter, n, atLeast)
		}
		return n, err
	}
	increment := func(w ledger.Writer, counter int) error {
		defer w.Rollback()
		_, _, err := w.Begin(ctx)
		for err != nil && strings.Contains(err.Error(), "SQLITE_BUSY") { // SQLite takes no turns
			_, _, err = w.Begin(ctx)
		}
		if err != nil {
			return err
		}
		n, err := read(w, counter)
		if err == nil {
			err = w.Put(ctx, ledger.Requests, []ledger.Row{{Key: fmt.Sprint(counter), Record: fmt.Append(nil, n+1)}})
		}
		if err == nil {
			err = w.Commit(ctx, []byte("head"), false)
		}
		if err == nil {
			committed[counter].Add(1)
		}
		return err
	}

	writing.Store(2)
	for range 2 {
		base, err := sqlstore.OpenBareSQLite(t.Context(), file)
		require.NoError(t, err)
		t.Cleanup(func() { _ = base.Close() })
		store := journal.Over(base, 500)
		all.Go(func() (err error) {
			defer writing.Add(-1)
			for i := 0; i < each && err == nil; i++ {
				err = increment(store.Writer(), i%counters)
			}
			return err
		})
		all.Go(func() (err error) {
			for i := 0; writing.Load() > 0 && err == nil; i++ {
				_, err = read(store, i%counters)
			}
			return err
		})
	}
	require.NoError(t, all.Wait())
}
