package ledger_test

import (
	"database/sql"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/internal/approval"
	"github.com/assent-pdp/assent/pdp/internal/ledger"
)

// dump reads every row of a store that no server is on. putBack returns the store to them, whoever is on it.
func (s *site) dump() (putBack func()) {
	type statement struct {
		text string
		args []any
	}
	db := s.shell()
	statements := []statement{{text: "UPDATE head SET rewriting = 1"}}
	for _, table := range []string{"log", "index_pages", "activity", "notes", "reviews", "inbox"} {
		statements = append(statements, statement{text: "DELETE FROM " + table})
		for _, row := range s.readRows(db, table) {
			places := make([]string, len(row))
			for i := range places {
				places[i] = fmt.Sprint("$", i+1)
			}
			insert := "INSERT INTO " + table + " VALUES (" + strings.Join(places, ", ") + ")"
			statements = append(statements, statement{insert, row})
		}
	}
	head := s.readRows(db, "head")[0]
	statements = append(statements, statement{"UPDATE head SET data = $1, rewriting = 0", head[1:2]})
	return func() {
		tx, err := db.Begin()
		require.NoError(s.t, err)
		for _, each := range statements {
			_, err := tx.Exec(each.text, each.args...)
			require.NoError(s.t, err)
		}
		require.NoError(s.t, tx.Commit())
	}
}

func (s *site) readRows(db *sql.DB, table string) (all [][]any) {
	rows, err := db.Query("SELECT * FROM " + table)
	require.NoError(s.t, err)
	defer rows.Close()
	columns, err := rows.Columns()
	require.NoError(s.t, err)
	for rows.Next() {
		values, pointers := make([]any, len(columns)), make([]any, len(columns))
		for i := range values {
			pointers[i] = &values[i]
		}
		require.NoError(s.t, rows.Scan(pointers...))
		all = append(all, values)
	}
	require.NoError(s.t, rows.Err())
	return all
}

func TestMark_StoreLacksWhatWasAcknowledged_NoPermitUntilTheLossIsAccepted(t *testing.T) {
	// Spending the approval takes two entries.
	for name, others := range map[string]int{"shorter": 0, "as long": 2, "longer": 5, "longer and indexed": 40} {
		for _, running := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", running ", running), func(t *testing.T) {
				onEachStore(t, func(t *testing.T, site *site) { losesItsTail(t, site, others, running) })
			})
		}
	}
}

// losesItsTail puts other entries, if any, in the place of those that spent an approval.
func losesItsTail(t *testing.T, site *site, others int, running bool) {
	s, markFile := site.start(), site.config().MarkFile
	approved := request{id: "approved", actor: "a", amount: 200, attempt: "1"}
	s.decide(request{id: "early", actor: "a", amount: 1, attempt: "early"})
	s.approve(s.decide(approved).Review)
	require.NoError(t, s.Close())
	rewind := site.dump()

	s = site.start()
	for i := range others {
		s.decide(request{id: fmt.Sprint(i), actor: "b", amount: 1, attempt: fmt.Sprint("other", i)})
	}
	require.NoError(t, s.Close())
	loseTail := site.dump()
	rewind()
	require.NoError(t, os.Remove(markFile))

	s = site.start()
	size := s.head().GetSize()
	require.NotNil(t, s.decide(approved).Permit)
	require.Equal(t, size+2, s.head().GetSize())
	_, err := ledger.AcceptLoss(t.Context(), site.store(), markFile)
	require.ErrorIs(t, err, ledger.ErrNothingLost)
	if running {
		loseTail()
	} else {
		require.NoError(t, s.Close())
		loseTail()
		s = site.open()
	}

	for _, attempt := range []string{"", "2"} {
		approved.attempt = attempt
		_, err = s.tryDecide(approved)
		require.ErrorIs(t, err, ledger.ErrBehind)
	}
	require.ErrorIs(t, s.Fault(), ledger.ErrBehind)
	unmarked := site.config()
	unmarked.MarkFile = ""
	other := site.openWith(site.store(), unmarked)
	_, err = other.tryDecide(approved)
	require.ErrorIs(t, err, ledger.ErrBehind, "a server that saw nothing stops too")

	_, err = ledger.AcceptLoss(t.Context(), site.store(), markFile)
	require.NoError(t, err)
	for _, s := range []*server{s, other} {
		require.Eventually(t, s.Healthy, time.Minute, time.Millisecond)
		assert.Equal(t, approval.NeedsReview, s.decide(approved).Decision)
	}
	assert.Equal(t, approval.CodeAlreadyUsed, code(s.decide(request{id: "early", actor: "a", amount: 1, attempt: "3"})))
	assert.NoError(t, site.check())
}
