package service_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/approval"
	"github.com/assent-pdp/assent/pdp/pdptest"
)

func TestReplicas_VoteOnOne_WakesAWaiterOnAnother(t *testing.T) {
	a := start(t)
	b := connect(t, a.Another())
	r := a.open(refund("r", 240))
	woken := b.wait(r)
	a.mustVote(a.lee, r)
	after, err := woken()
	require.NoError(t, err)
	assert.Equal(t, approval.Approved, after.GetStatus())
}

func TestReplicas_PushToOne_HoldsOnAllFromThatCommit(t *testing.T) {
	a := start(t)
	b := connect(t, a.Another())
	for threshold := range 20 {
		version := a.Push(pdptest.Rego(promisesPolicy(threshold), withHold))
		require.Equal(t, version, b.check(refund("", 1)).GetPolicyVersion())
	}
}

func TestReplicas_Racing_SpendApprovalsAndBudgetsOnce(t *testing.T) {
	a := start(t)
	b := connect(t, a.Another())
	a.approved(refund("r", 208))
	both := func(name string, c func(int) *assentv1.Call) map[string]int {
		var wg sync.WaitGroup
		var onA, onB map[string]int
		wg.Go(func() { onA = a.race(name+" a", 25, c) })
		wg.Go(func() { onB = b.race(name+" b", 25, c) })
		wg.Wait()
		for code, n := range onB {
			onA[code] += n
		}
		return onA
	}
	assert.Equal(t, map[string]int{"approved": 1, "already_used": 49},
		both("approval", func(int) *assentv1.Call { return refund("r", 208) }))
	assert.Equal(t, map[string]int{"allowed": 8, "daily_refunds": 42}, both("budget", func(i int) *assentv1.Call {
		return with(refund("", 99), func(c *assentv1.Call) { c.Resource = fmt.Sprint(i) })
	}))
}
