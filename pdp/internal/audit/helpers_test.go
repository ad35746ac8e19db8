package audit_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/timestamppb"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/audit"
	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/pdptest"
)

// fixture is a server with a stopped clock, and the options of an auditor who has its key.
type fixture struct {
	*pdptest.Server
	t       testing.TB
	runner  assentv1.PolicyServiceClient
	auditor assentv1.AuditServiceClient
	admin   assentv1.AdminServiceClient
	options audit.Options
}

// start gives a log of exactly that size, which ends in decisions.
func start(t testing.TB, size int) *fixture {
	s := pdptest.Start(t, pdptest.Frozen)
	s.Token("runner", identity.Runner)
	s.Token("auditor", identity.Auditor)
	s.Token("admin", identity.Admin)
	s.Restart() // so that the last change of principals has been logged
	g := connect(t, s)
	g.decide(size - int(g.checkpoint().GetSize()))
	return g
}

func connect(t testing.TB, s *pdptest.Server) *fixture {
	key, err := audit.ParseKey(s.Key.VerifierKey())
	require.NoError(t, err)
	return &fixture{
		Server: s, t: t, runner: s.Runner("runner"), auditor: s.Auditor(), admin: s.Admin(),
		options: audit.Options{Key: key},
	}
}

func (g *fixture) decide(n int) {
	all := make([]*assentv1.Call, n)
	for i := range all {
		all[i] = pdptest.Refund("", 17)
		all[i].Note = fmt.Sprint("Call ", i)
	}
	for calls := range slices.Chunk(all, 1000) {
		_, err := g.runner.CheckBatch(g.t.Context(), &assentv1.CheckBatchRequest{Calls: calls})
		require.NoError(g.t, err)
	}
	require.NoError(g.t, g.Ledger.Flush(g.t.Context()))
}

func (g *fixture) checkpoint() *assentv1.GetCheckpointResponse {
	resp, err := g.auditor.GetCheckpoint(g.t.Context(), &assentv1.GetCheckpointRequest{})
	require.NoError(g.t, err)
	return resp
}

func (g *fixture) pruneAll() {
	g.Advance(time.Second)
	for done := false; !done; {
		resp, err := g.admin.PruneLog(g.t.Context(), &assentv1.PruneLogRequest{Before: timestamppb.New(g.Ledger.Now())})
		require.NoError(g.t, err)
		done = resp.GetErasedIndex() == resp.GetTargetIndex()
	}
}

// export gives the lines, so entry n is at n+1.
func (g *fixture) export() []string {
	var out bytes.Buffer
	_, err := audit.Export(g.t.Context(), g.auditor, &out, nil)
	require.NoError(g.t, err)
	return slices.Collect(strings.Lines(out.String()))
}

func (g *fixture) verifyExport(lines []string) *audit.Report {
	report, err := audit.VerifyExport(g.t.Context(), strings.NewReader(strings.Join(lines, "")), g.options)
	require.NoError(g.t, err)
	return report
}

// verifyBoth gives the reports on the server and on its export.
func (g *fixture) verifyBoth() []*audit.Report {
	report, err := audit.VerifyServer(g.t.Context(), g.auditor, g.options)
	require.NoError(g.t, err)
	return []*audit.Report{report, g.verifyExport(g.export())}
}

func faulty(t *testing.T, kind audit.Kind, index int64, reports ...*audit.Report) {
	t.Helper()
	for _, report := range reports {
		require.NotNil(t, report.Fault)
		assert.False(t, report.Verified)
		assert.Equal(t, fmt.Sprint(kind, " at ", index), fmt.Sprint(report.Fault.Kind, " at ", report.Fault.Index),
			report.Fault.Message)
	}
}

func sound(t testing.TB, reports ...*audit.Report) {
	t.Helper()
	for _, report := range reports {
		require.Nil(t, report.Fault)
		require.True(t, report.Verified)
	}
}
