//go:build full

package telemetry_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/pdptest"
)

func promtool(t *testing.T, input string, args ...string) {
	t.Helper()
	path, err := exec.LookPath("promtool")
	require.NoError(t, err, "promtool comes with Prometheus")
	command := exec.CommandContext(t.Context(), path, args...)
	command.Stdin = strings.NewReader(input)
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
}

func TestAlerts_AreSilentWhileAllIsWell_AndEachFiresOnItsSignal(t *testing.T) {
	promtool(t, "", "check", "rules", "../../../docs/alerts.yaml")
	promtool(t, "", "test", "rules", "testdata/alerts_test.yaml")
}

func TestMetrics_PassPromtoolsLint(t *testing.T) {
	s := pdptest.Start(t)
	verify(t, s.Runner("bot"), pdptest.Refund("r", 1))
	_, body := get(t, s, "/metrics", s.Token("auditor", identity.Auditor))
	promtool(t, body, "check", "metrics")
}
