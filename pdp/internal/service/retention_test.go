package service

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/ledger"
	"github.com/assent-pdp/assent/pdp/internal/ledger/sqlstore"
)

const day = 24 * time.Hour

// retained is a ledger that keeps entries for 90 days, with a clock that can jump.
type retained struct {
	retention
	t               *testing.T
	uptime, wrongBy atomic.Int64
}

func newRetained(t *testing.T) *retained {
	t.Parallel()
	r, start := &retained{t: t, retention: retention{keep: 90 * day}}, time.Now()
	store, err := sqlstore.Open(t.Context(), t.TempDir(), "", func(int64, int64) {})
	require.NoError(t, err)
	r.ledger, err = ledger.Open(t.Context(), store, ledger.Config{
		Clock:      func() time.Time { return start.Add(time.Duration(r.uptime.Load() + r.wrongBy.Load())) },
		Uptime:     func() time.Duration { return time.Duration(r.uptime.Load()) },
		StallAfter: time.Minute,
	})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, r.ledger.Close()) })
	return r
}

// log adds an entry, and gives the log's size.
func (r *retained) log() int64 {
	require.NoError(r.t, r.ledger.Do(r.t.Context(), ledger.Command{Apply: func(tx *ledger.Tx) error {
		tx.Log("", &assentv1.Event{What: &assentv1.Event_Pruned{Pruned: &assentv1.Pruned{By: "admin"}}})
		return nil
	}}))
	return r.ledger.LastHead().GetSize()
}

func (r *retained) jump(by time.Duration) {
	r.wrongBy.Add(int64(by))
	require.NoError(r.t, r.ledger.Sweep(r.t.Context()))
}

// erasedAfter lets time pass, prunes, and says how many entries have been erased.
func (r *retained) erasedAfter(passing time.Duration) int64 {
	r.uptime.Add(int64(passing))
	_, err := r.prune(r.t.Context())
	require.NoError(r.t, err)
	return r.ledger.LastHead().GetErased()
}

func TestRetention_OnlyItsOwnEntriesAreOld_LogsNothing(t *testing.T) {
	r := newRetained(t)
	first := r.log()
	assert.Zero(t, r.erasedAfter(89*day))
	assert.Equal(t, first, r.erasedAfter(2*day))
	size := r.ledger.LastHead().GetSize()
	assert.Equal(t, first, r.erasedAfter(100*day))
	assert.Equal(t, size, r.ledger.LastHead().GetSize())
	next := r.log()
	assert.Equal(t, next, r.erasedAfter(91*day))
}

func TestRetention_ClockJumps_CountsOnlyTheTimeThatPassed(t *testing.T) {
	for name, jumps := range map[string][]time.Duration{
		"ahead":                {365 * day},
		"ahead, twice":         {365 * day, 5 * time.Second},
		"ahead, and put right": {365 * day, -365 * day},
		"back, and put right":  {-365 * day, 365 * day},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRetained(t)
			first := r.log()
			for _, by := range jumps {
				assert.Zero(t, r.erasedAfter(10*day))
				r.jump(by)
				r.log()
			}
			assert.Zero(t, r.erasedAfter(time.Duration(89-10*len(jumps))*day))
			assert.LessOrEqual(t, r.erasedAfter(2*day), first)
			all := r.ledger.LastHead().GetSize()
			assert.GreaterOrEqual(t, r.erasedAfter(91*day), all, "and none is kept for the length of a jump")
		})
	}
}

func TestRetention_JustAfterAJump_HoldsOff(t *testing.T) {
	r := newRetained(t)
	first := r.log()
	r.uptime.Add(int64(91 * day))
	r.jump(time.Minute)
	assert.Zero(t, r.erasedAfter(59*time.Minute))
	assert.Equal(t, first, r.erasedAfter(time.Minute))
}
