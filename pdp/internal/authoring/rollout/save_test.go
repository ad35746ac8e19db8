package rollout_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/internal/authoring/rollout"
	"github.com/assent-pdp/assent/pdp/pdptest"
)

func TestSave_PathsThatAreNoPolicyFiles_LeaveNothing(t *testing.T) {
	for _, name := range []string{
		"../outside.rego", "a/../../outside.rego", "/outside.rego", "", ".git/config", "policy.rego/a.rego", "run.sh",
	} {
		parent := t.TempDir()
		files := pdptest.Rego("allow := true")
		files[name] = []byte("package assent")
		require.Error(t, rollout.Save(filepath.Join(parent, "new"), files), name)
		require.Error(t, rollout.Save(parent, files), name)
		left, err := os.ReadDir(parent)
		require.NoError(t, err)
		assert.Empty(t, left, name)
	}
}
