//go:build full

package browser_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/pdptest"
)

func TestStatus_AfterADaysWork_IsAccessibleOnEveryScreen(t *testing.T) {
	s := pdptest.Start(t, func(config *pdptest.Config) {
		config.Service.Destinations = func(context.Context) ([]*assentv1.Destination, error) {
			return []*assentv1.Destination{
				{Name: "finance-channel", Undelivered: 3, LastError: "it answered 502 Bad Gateway"},
			}, nil
		}
	})
	runner := s.Runner("runner")
	for hour := range 26 {
		s.Advance(time.Hour)
		for i := range 2 + hour*hour%11 {
			reply, err := runner.Verify(t.Context(), &assentv1.VerifyRequest{
				Call: pdptest.Refund(fmt.Sprint(hour, "-", i), []int{1, 2, 3, -1, 4, 240}[i%6]),
			})
			require.NoError(t, err)
			if permit := reply.GetPermit(); permit != nil && i != 7 {
				_, err = runner.Report(t.Context(),
					&assentv1.ReportRequest{PermitId: permit.GetId(), Outcome: assentv1.Outcome_OUTCOME_SUCCEEDED})
				require.NoError(t, err)
			}
		}
	}

	b := newTab(t)
	b.open(s.PublicURL + "/status")
	b.fill("#credential", s.Token("ada", pdptest.Auditor))
	b.submit("#sign-in button")
	b.sees("#concerns", "finance-channel has yet to take 3 notifications")
	b.audit("status")
	b.submit(".tabs a:nth-child(2)")
	b.sees(".tabs [aria-current]", "7 days")
}
