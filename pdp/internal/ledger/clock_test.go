package ledger_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/internal/approval"
)

const year = 365 * 24 * time.Hour

func TestClock_SetBack_DurationsElapseOnTime(t *testing.T) {
	onEachStore(t, func(t *testing.T, site *site) {
		site.boot.Add(int64(year))
		s := site.start()
		s.decide(request{id: "small", actor: "a", amount: 5, attempt: "1"})
		early, late := request{id: "early", actor: "b", amount: 200}, request{id: "late", actor: "b", amount: 201}
		s.approve(s.decide(early).Review)
		s.approve(s.decide(late).Review)

		site.boot.Add(-int64(year))
		site.pass(approvalTTL - time.Second)
		assert.Equal(t, approval.CodeApproved, code(s.decide(early)))
		assert.Equal(t, site.boot.Load()+site.uptime.Load(), s.Now().UnixNano())
		site.pass(time.Second)
		assert.Equal(t, approval.NeedsReview, s.decide(late).Decision)

		site.pass(window - approvalTTL - time.Second)
		assert.Equal(t, "5", s.spent("a"))
		site.pass(time.Second)
		assert.Equal(t, "0", s.spent("a"))

		s.prune(s.Now())
		assert.NoError(t, site.check())
	})
}

func TestClock_SetBackWhileNoServerRan_EndsApprovalsAndKeepsCharges(t *testing.T) {
	onEachStore(t, func(t *testing.T, site *site) {
		site.boot.Add(int64(year))
		s := site.start()
		small, large := request{
			id:      "small",
			actor:   "a",
			amount:  5,
			attempt: "1",
		}, request{
			id:     "r",
			actor:  "a",
			amount: 200,
		}
		s.decide(small)
		s.approve(s.decide(large).Review)
		require.NoError(t, s.Close())

		site.boot.Add(-int64(year))
		s = site.start()
		assert.Equal(t, approval.NeedsReview, s.decide(large).Decision)
		assert.Equal(t, approval.CodeAlreadyUsed, code(s.decide(small)), "its permit would last a year")
		assert.Equal(t, "5", s.spent("a"))
		site.pass(window)
		assert.Equal(t, "0", s.spent("a"))
	})
}

func TestClock_JumpsAheadUnderTwoServers_EmptiesNoWindow(t *testing.T) {
	onEachStore(t, func(t *testing.T, site *site) {
		first, second := site.start(), site.start()
		first.decide(request{id: "small", actor: "a", amount: 5, attempt: "1"})
		site.boot.Add(int64(year))
		assert.Equal(t, "5", first.spent("a"))
		assert.Equal(t, "5", second.spent("a"))
		site.pass(window)
		assert.Equal(t, "0", second.spent("a"))

		head, err := first.Head(t.Context())
		require.NoError(t, err)
		assert.EqualValues(t, 1, head.GetClock().GetJumps())
	})
}
