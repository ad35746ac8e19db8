package policy

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/internal/policy/source"
)

func writeFolder(t *testing.T, dir string, folder source.Files) string {
	t.Helper()
	for name, content := range folder {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, content, 0o600))
	}
	return dir
}

func TestReadDir_SkipsLeftoversAndHiddenFiles(t *testing.T) {
	want := rules("allow := true", "a/d.yml", "a: 1", "p_test.rego", "x", ".manifest", "{}", ".signatures.json", "{}")
	dir := writeFolder(t, t.TempDir(), want)
	writeFolder(t, dir, files(".p.rego.swp", "x", "p.rego~", "x", "#p.rego#", "x", "._p.rego", "x", "p.rego.bak", "x",
		"4913", "", "README.md", "x", ".git/x.json", "x", ".regal/config.yaml", "x"))
	require.NoError(t, os.Symlink("user@host.1", filepath.Join(dir, ".#p.rego")))

	folder, err := source.ReadDir(dir)
	require.NoError(t, err)
	assert.Equal(t, want, folder)
}

func TestReadDir_ConfigMapMount_ReadsOneRevisionDuringSwaps(t *testing.T) {
	dir := t.TempDir()
	revision := func(n int) source.Files { return rules("allow if "+strconv.Itoa(n), "data.json", strconv.Itoa(n)) }
	swapTo := func(n int) {
		name := "..2027_01_02." + strconv.Itoa(n)
		writeFolder(t, filepath.Join(dir, name), revision(n))
		require.NoError(t, os.Symlink(name, filepath.Join(dir, "..data_tmp")))
		require.NoError(t, os.Rename(filepath.Join(dir, "..data_tmp"), filepath.Join(dir, "..data")))
		require.NoError(t, os.RemoveAll(filepath.Join(dir, "..2027_01_02."+strconv.Itoa(n-1))))
	}
	swapTo(0)
	for name := range revision(0) {
		require.NoError(t, os.Symlink("..data/"+name, filepath.Join(dir, name)))
	}

	const last = 100
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			folder, err := source.ReadDir(dir)
			n, _ := strconv.Atoi(string(folder["data.json"]))
			if !assert.NoError(t, err) || !assert.Equal(t, revision(n), folder) {
				return
			}
			select {
			case <-stop:
				return
			default:
			}
		}
	}()
	for n := 1; n <= last; n++ {
		swapTo(n)
	}
	close(stop)
	<-stopped

	folder, err := source.ReadDir(dir)
	require.NoError(t, err)
	assert.Equal(t, revision(last), folder)
}

func TestReadDir_RefusesWhatWouldLoseRules(t *testing.T) {
	withLink := func(name, target string) string {
		dir := writeFolder(t, t.TempDir(), rules("allow := true"))
		require.NoError(t, os.Symlink(target, filepath.Join(dir, name)))
		return dir
	}
	for want, dir := range map[string]string{
		"no .rego file with rules": t.TempDir(),
		"add one that starts with `package " +
			"assent`": writeFolder(t, t.TempDir(), files("p_test.rego", "x", "d.json", "{}")),
		"missing":                               filepath.Join(t.TempDir(), "missing"),
		"it is a file":                          filepath.Join(writeFolder(t, t.TempDir(), rules("")), "p.rego"),
		"deny.REGO: this file would be skipped": writeFolder(t, t.TempDir(), data("deny.REGO", "x")),
		"deny.rego.txt: this file would be skipped": writeFolder(t, t.TempDir(), data("deny.rego.txt", "x")),
		"deny.rego":         withLink("deny.rego", "gone"),
		"a link leads back": withLink("loop", "."),
	} {
		_, err := source.ReadDir(dir)
		assert.ErrorContains(t, err, want)
	}
}
