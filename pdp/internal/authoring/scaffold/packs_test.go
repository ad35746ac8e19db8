package scaffold_test

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/internal/authoring/eval"
	"github.com/assent-pdp/assent/pdp/internal/authoring/scaffold"
	"github.com/assent-pdp/assent/pdp/internal/authoring/suite"
	"github.com/assent-pdp/assent/pdp/internal/policy/source"
	"github.com/assent-pdp/assent/policies"
	"github.com/assent-pdp/assent/test/process"
)

func TestPacks_PassTheirTests_WhichRunEveryLine(t *testing.T) {
	for _, name := range policies.Names() {
		folder, err := source.ReadDir("../../../../policies/" + name)
		require.NoError(t, err)
		loaded, err := eval.Load(folder)
		require.NoError(t, err)
		tests, problems := suite.Read(loaded)
		require.Empty(t, problems)
		report, err := tests.Run(t.Context())
		require.NoError(t, err)
		for _, test := range report.Tests {
			assert.Equal(t, suite.Passed, test.Status, "%s: %+v", name, test)
		}
		assert.Empty(t, report.Coverage.Missed, name)
	}
}

func TestPacks_WithASecondTable_PassUnderTheRealOPA(t *testing.T) {
	opa, err := process.Tool("opa")
	require.NoError(t, err)
	for _, name := range policies.Names() {
		files, err := scaffold.FromPack(name)
		require.NoError(t, err)
		require.Contains(t, files, ".regal/config.yaml")
		files["more_test.yaml"] = []byte("more_test: [{name: a, call: {actor: {id: a}, tool: t}, decision: deny}]")
		dir := t.TempDir()
		require.NoError(t, files.Write(dir))

		out, err := exec.CommandContext(t.Context(), opa, "test", dir).CombinedOutput()
		require.NoError(t, err, "%s: %s", name, out)
		assert.Regexp(t, `PASS: [1-9]`, string(out), name)
	}
}
