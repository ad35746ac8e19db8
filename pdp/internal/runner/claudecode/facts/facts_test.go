//go:build unix

package facts_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/internal/runner/claudecode/facts"
)

func newPlace(t testing.TB) facts.Place {
	home, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	require.NoError(t, os.MkdirAll(home+"/app/src", 0o755))
	for link, target := range map[string]string{"out": "../other/deep", "loop": "loop"} {
		require.NoError(t, os.Symlink(target, home+"/app/"+link))
	}
	return facts.Place{Project: home + "/app", Dir: home + "/app", Home: home}
}

func TestOf_Path_HasEachMeaning(t *testing.T) {
	place := newPlace(t)
	for name, want := range map[string][]string{
		"src/./a":        {"/app/src/a"},
		"out":            {"/app/out", "/other/deep"},
		"out/../a":       {"/app/a", "/other/a"},
		"new/../out/a":   {"/other/deep/a"},
		"~/a":            {"/a", "/app/~/a"},
		"loop/a":         {"/app/loop/a"},
		"../app/src/../": {"/app"},
	} {
		for i := range want {
			want[i] = place.Home + want[i]
		}
		assert.Equal(t, want, facts.Of(t.Context(), place, "Read", map[string]any{"file_path": name}).Paths, name)
	}
}

func TestOf_Script_ListsEachProgramWithItsOwnArguments(t *testing.T) {
	place := newPlace(t)
	state := facts.Of(t.Context(), place, "Bash",
		map[string]any{"command": `cd src && sudo -u root env A=1 bash -c 'git -C .. --no-pager log "a b" > x'`})
	var got [][]string
	for _, command := range state.Commands {
		got = append(got, append([]string{command.Program}, command.Args...))
	}
	require.Equal(t, [][]string{
		{"cd", "src"}, {"sudo", "-u", "root"}, {"env", "A=1"}, {"bash", "-c"},
		{"git", "-C", "..", "--no-pager", "log", "a b"},
	}, got)
	git := state.Commands[4].Git
	assert.Equal(t, []any{place.Project, []string{"--no-pager"}, "log", []string{"a b"}},
		[]any{git.Dir, git.Options, git.Subcommand, git.Args})
	assert.Equal(t, []string{place.Project + "/src/x"}, state.Writes)
	assert.Equal(t, []string{"A"}, state.Variables)
	assert.Empty(t, state.Unresolved)
}

// An approval is bound to the facts, so they must come out the same each time.
func FuzzOf_AnyScript_GivesTheSameFactsTwice(f *testing.F) {
	place := newPlace(f)
	for _, script := range []string{
		"cd out; cat s* {a,b} >&2 <<E\n$(ls)\nE", "a[1]=x b=(c) eval 'git push' | xargs -I",
		"f() { for x in `y`; do [[ $x ]]; done; }",
		"if ! time env -u; then timeout; elif x; then :; else bash -c; fi &", "echo \"$(cat <<'E'\nx\nE\n)\" $HOME ~x",
	} {
		f.Add(script)
	}
	f.Fuzz(func(t *testing.T, script string) {
		input := map[string]any{"command": script}
		assert.Equal(t, facts.Of(t.Context(), place, "Bash", input), facts.Of(t.Context(), place, "Bash", input))
	})
}
