package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/internal/authoring/rollout"
	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/internal/policy/source"
	"github.com/assent-pdp/assent/pdp/pdptest"
)

func TestPushThenPull_LargeEmptyAndBundleFiles_ComeBackAsTheyWere(t *testing.T) {
	server := pdptest.Start(t)
	t.Setenv("ASSENT_ADDR", server.Addr)
	t.Setenv("ASSENT_TOKEN", server.Token("ops", identity.Admin))
	files := pdptest.Rego("allow := true")
	files["lists/data.json"] = []byte(`"` + strings.Repeat("0123456", 1<<20) + `"`)
	files[".manifest"] = []byte{}
	files[".signatures.json"] = []byte(`{"signatures": []}`)
	from, to := t.TempDir(), t.TempDir()
	require.NoError(t, rollout.Save(from, files))

	require.NoError(t, run(t.Context(), []string{"policy", "push", from}))
	require.NoError(t, run(t.Context(), []string{"policy", "pull", to}))
	pulled, err := source.ReadDir(to)
	require.NoError(t, err)
	assert.Equal(t, files, pulled)
}
