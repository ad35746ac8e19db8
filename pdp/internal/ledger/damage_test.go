package ledger_test

import (
	"database/sql"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/internal/approval"
	"github.com/assent-pdp/assent/pdp/internal/ledger"
)

// damage flips a bit in a column of a row or, with no column, deletes the row.
type damage struct{ table, key, column string }

// A deleted note is not here: no decision rests on one, and nothing records that it was there.
var damages = []damage{
	{"head", "id", "data"}, {"head", "id", ""},
	{"log", "last_index", "data"}, {"log", "last_index", "first_index"}, {"log", "last_index", "notable"},
	{"log", "last_index", ""},
	{"index_pages", "key", "data"}, {"index_pages", "key", "key"}, {"index_pages", "key", ""},
	{"activity", "key", "data"}, {"activity", "key", "key"}, {"activity", "key", ""},
	{"notes", "key", "data"}, {"notes", "key", "key"},
	{"reviews", "id", "entry"}, {"reviews", "id", "status"}, {"reviews", "id", "id"}, {"reviews", "id", ""},
	{"inbox", "review_id", "position"}, {"inbox", "review_id", "addressee"}, {"inbox", "review_id", ""},
}

// apply damages the first row of the table if place is 0, and the last if it is 1.
func (d damage) apply(t *testing.T, db *sql.DB, place float64) {
	var count int
	require.NoError(t, db.QueryRow("SELECT count(*) FROM "+d.table).Scan(&count))
	var key, value any
	require.NoError(t, db.QueryRow(fmt.Sprintf("SELECT %s FROM %s ORDER BY 1 LIMIT 1 OFFSET %d",
		d.key, d.table, int(place*float64(count-1)))).Scan(&key))
	where := " WHERE " + d.key + " = $1"
	if d.column == "" {
		_, err := db.Exec("DELETE FROM "+d.table+where, key)
		require.NoError(t, err)
		return
	}
	require.NoError(t, db.QueryRow("SELECT "+d.column+" FROM "+d.table+where, key).Scan(&value))
	_, err := db.Exec("UPDATE "+d.table+" SET "+d.column+" = $2"+where, key, flipBit(value))
	require.NoError(t, err)
}

func flipBit(value any) any {
	switch value := value.(type) {
	case []byte:
		value[len(value)/2] ^= 1
		return value
	case string:
		return string(flipBit([]byte(value)).([]byte))
	default:
		return value.(int64) ^ 1
	}
}

// dropTriggers lets a test do to the log what a disk could.
func (s *site) dropTriggers(db *sql.DB) {
	text := "DROP TRIGGER log_forbids_update; DROP TRIGGER log_forbids_delete"
	if s.database != "" {
		text = "DROP TRIGGER log_forbids_change ON log"
	}
	_, err := db.Exec(text)
	require.NoError(s.t, err)
}

// fillEveryTable leaves used requests both in the index and in the tail, and gives them with new attempts.
func (s *site) fillEveryTable() (used []request) {
	srv := s.start()
	srv.do(func(tx *ledger.Tx) error {
		tx.Notes.Put("note", []byte("value"))
		return nil
	})
	for i := 0; i < 24 || srv.head().GetIndex().GetSize() == srv.head().GetSize(); i++ {
		r := request{
			id:      fmt.Sprint("r", i),
			actor:   "a",
			amount:  int64(1 + i%3/2*200 + i),
			attempt: fmt.Sprint("first", i),
		}
		if r.amount > 100 {
			srv.approve(srv.decide(r).Review)
		}
		require.NotNil(s.t, srv.decide(r).Permit)
		r.attempt = fmt.Sprint("second", i)
		used = append(used, r)
	}
	require.NoError(s.t, srv.Tidy(s.t.Context()))
	require.NoError(s.t, srv.Close())
	return used
}

func TestDamage_ToAnyTable_IsNoticedAndGivesNoSecondPermit(t *testing.T) {
	for _, d := range damages {
		places := []float64{0, 0.5, 1}
		if d.table == "head" || d.table == "notes" || d.table == "activity" { // each has one row
			places = places[:1]
		}
		for _, place := range places {
			t.Run(fmt.Sprint(d.table, " ", d.column, " ", place), func(t *testing.T) {
				t.Parallel()
				onEachStore(t, func(t *testing.T, site *site) { survivesDamage(t, site, d, place) })
			})
		}
	}
}

func survivesDamage(t *testing.T, site *site, d damage, place float64) {
	used, db := site.fillEveryTable(), site.shell()
	site.dropTriggers(db)
	d.apply(t, db, place)
	require.ErrorIs(t, site.check(), ledger.ErrDamaged)

	if l, err := ledger.Open(t.Context(), site.store(), site.config()); err == nil {
		for _, r := range used {
			if answer, err := (&server{l, site}).tryDecide(r); err == nil {
				assert.Equal(t, approval.CodeAlreadyUsed, code(answer), r.id)
			} else {
				assert.ErrorIs(t, err, ledger.ErrDamaged)
			}
		}
		_ = l.Close() // it may be unable to write
	} else {
		require.ErrorIs(t, err, ledger.ErrDamaged)
	}

	_, err := ledger.Rebuild(t.Context(), site.store(), noProgress)
	if d.table == "log" || d.table == "head" {
		require.ErrorIs(t, err, ledger.ErrDamaged)
		require.ErrorContains(t, err, "restore a backup")
		return
	}
	require.NoError(t, err)
	require.NoError(t, site.check())
	s := site.start()
	for _, r := range used {
		assert.Equal(t, approval.CodeAlreadyUsed, code(s.decide(r)), r.id)
	}
}
