//go:build unix

package audit_test

import (
	"crypto/rand"
	"fmt"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/pdptest"
)

func processorTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkWhere scans a log of permits and their reports, of which none matches.
func BenchmarkWhere(b *testing.B) {
	pdptest.TuneGC()
	g := start(b, 10)
	var runners sync.WaitGroup
	for range 16 {
		runners.Go(func() {
			for i := range 500 {
				refund := pdptest.Refund(rand.Text(), 1+i%50)
				refund.Actor.Id = fmt.Sprint("agent-", i) // so that no budget runs out
				reply, err := g.runner.Verify(b.Context(), &assentv1.VerifyRequest{Call: refund})
				assert.NoError(b, err)
				_, err = g.runner.Report(b.Context(), &assentv1.ReportRequest{
					PermitId: reply.GetPermit().GetId(),
					Outcome:  assentv1.Outcome_OUTCOME_SUCCEEDED,
				})
				if !assert.NoError(b, err) {
					return
				}
			}
		})
	}
	runners.Wait()
	size := g.checkpoint().GetSize()
	for name, where := range map[string]string{
		"Args":  "input.args.amount > 500",
		"Actor": `"admin" in input.actor.roles`,
		"Event": `input.event.request_id == "none"`,
	} {
		b.Run(name, func(b *testing.B) {
			before := processorTime(b)
			for b.Loop() {
				for req := (&assentv1.ListEventsRequest{Where: where}); req.GetStartIndex() < size; {
					page, err := g.auditor.ListEvents(b.Context(), req)
					require.NoError(b, err)
					require.Zero(b, int64(len(page.GetEvents()))+page.GetSkipped())
					req.StartIndex = page.GetNextIndex()
				}
			}
			b.ReportMetric(float64(size)*float64(b.N)/(processorTime(b)-before).Seconds(), "entries/cpu-s")
		})
	}
}
