package service_test

import (
	"flag"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/pdptest"
)

var mostCharges = flag.Int("charges", 1_000_000, "how many charges BenchmarkBudget's large window holds")

// BenchmarkBudget times Verify, from 64 callers in this process, on a window that is full and
// sliding: for each charge that comes, one leaves.
func BenchmarkBudget(b *testing.B) {
	for _, charges := range []int{10, *mostCharges} {
		b.Run(fmt.Sprint(charges, " in the window"), func(b *testing.B) {
			s := pdptest.Start(b, pdptest.Frozen)
			s.Push(pdptest.Rego("allow := true" + budget("b", "1e9", fmt.Sprint(charges, "s"))))
			runner := &identity.Principal{ID: "runner", Roles: []identity.Role{identity.Runner}}
			verify := func(n int) {
				var wg sync.WaitGroup
				var begun atomic.Int64
				for range 64 {
					wg.Go(func() {
						for begun.Add(1) <= int64(n) {
							s.Advance(time.Second)
							resp, err := s.Service.Verify(b.Context(), runner,
								&assentv1.VerifyRequest{Call: refund("", "0.01")})
							if !assert.NoError(b, err) || !assert.NotNil(b, resp.GetPermit()) {
								return
							}
						}
					})
				}
				wg.Wait()
			}
			verify(charges)
			const each = 10_000
			for b.Loop() {
				verify(each)
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*each), "µs/charge")
		})
	}
}
