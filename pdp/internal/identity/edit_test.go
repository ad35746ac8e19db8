package identity_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/internal/identity"
)

func contents(t *testing.T, dir string) string {
	text, err := os.ReadFile(filepath.Join(dir, identity.FileName))
	require.NoError(t, err)
	return string(text)
}

func TestAddToken_StoresOnlyAHash_ForTheOwnerAlone(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	token := add(t, dir, "bot", runner)

	assert.Regexp(t, `^assent_[\w-]{43}$`, token)
	assert.NotContains(t, contents(t, dir), strings.TrimPrefix(token, identity.TokenPrefix))
	for path, want := range map[string]os.FileMode{dir: 0o700, filepath.Join(dir, identity.FileName): 0o600} {
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.Equal(t, want, info.Mode().Perm(), path)
	}
}

func TestAddToken_ManyAtOnce_LosesNone(t *testing.T) {
	dir := t.TempDir()
	tokens := make([]string, 20)
	var adding sync.WaitGroup
	for i := range tokens {
		adding.Go(func() {
			var err error
			tokens[i], err = identity.AddToken(dir, fmt.Sprint("bot-", i%5), runner, nil)
			assert.NoError(t, err)
		})
	}
	adding.Wait()

	d := open(t, dir)
	for _, token := range tokens {
		assert.True(t, accepts(d, token))
	}
}

func TestAddToken_KeepsComments(t *testing.T) {
	for _, text := range []string{
		"# one\n# two",
		"# one\nprincipals: [] # two\n",
		"# one\nprincipals: # two\n",
		"principals:\n  # one\n  - id: lee\n    roles: [reviewer] # two\n    tokens: []\n",
		"# one\r\nprincipals:\r\n- {id: lee, roles: [reviewer]} # two\r\n",
		"principals:\n- id: lee # one\n  roles: [reviewer]\n  tokens:\n# two\n",
	} {
		dir := folderWith(t, text)
		lee, bot := add(t, dir, "lee", reviewer), add(t, dir, "bot", runner)

		d := open(t, dir)
		assert.True(t, accepts(d, lee) && accepts(d, bot))
		assert.Equal(t, 1, strings.Count(contents(t, dir), "# one"), "%s\nbecame\n%s", text, contents(t, dir))
		assert.Equal(t, 1, strings.Count(contents(t, dir), "# two"), "%s\nbecame\n%s", text, contents(t, dir))
	}
}

func TestAddToken_NamesThatLookLikeYAML_StayText(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"null", "~", "a: b", "x, roles: [admin]", "# c", "*d", "1e3", `"'`, "<<"} {
		token := add(t, dir, name, reviewer, name)
		p, _ := open(t, dir).Authenticate(token)
		assert.EqualExportedValues(t, &identity.Principal{ID: name, Roles: reviewer, Groups: []string{name}}, p)
	}
}

func TestAddToken_ExistingPrincipal_IsNeverChanged(t *testing.T) {
	dir := t.TempDir()
	add(t, dir, "lee", reviewer, "finance")
	before := contents(t, dir)

	_, err := identity.AddToken(dir, "lee", []identity.Role{identity.Admin}, nil)
	assert.ErrorContains(t, err, `"lee" has roles [reviewer] and groups [finance]`)
	_, err = identity.AddToken(dir, "lee", reviewer, []string{"legal"})
	assert.ErrorContains(t, err, `"lee" has roles [reviewer] and groups [finance]`)
	_, err = identity.AddToken(dir, "Lee", reviewer, nil)
	assert.ErrorContains(t, err, "differ by more than case")
	assert.Equal(t, before, contents(t, dir))
}

func TestAddToken_BadFile_IsLeftAlone(t *testing.T) {
	dir := folderWith(t, "principals: [")
	_, err := identity.AddToken(dir, "bot", runner, nil)
	assert.ErrorContains(t, err, identity.FileName)
	assert.Equal(t, "principals: [", contents(t, dir))
}

func TestRemoveToken_LeavesTheOthers(t *testing.T) {
	dir := t.TempDir()
	old, fresh := add(t, dir, "bot", runner), add(t, dir, "bot", nil)

	require.NoError(t, identity.RemoveToken(dir, "bot", identity.HashOf(old).ID()))

	d := open(t, dir)
	assert.False(t, accepts(d, old))
	assert.True(t, accepts(d, fresh))
	assert.ErrorContains(t, identity.RemoveToken(dir, "bot", ""), "no token with that id")
	require.NoError(t, identity.RemoveToken(dir, "bot", identity.HashOf(fresh).ID()))
	assert.True(t, accepts(d, add(t, dir, "bot", nil)))
}
