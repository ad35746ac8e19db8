package bundle_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/internal/policy"
	"github.com/assent-pdp/assent/pdp/internal/policy/bundle"
	"github.com/assent-pdp/assent/pdp/internal/policy/source"
	"github.com/assent-pdp/assent/pdp/pdptest"
)

var opaPath = sync.OnceValues(func() ([]byte, error) {
	find := exec.CommandContext(context.Background(), "go", "tool", "-modfile=tools.mod", "-n", "opa")
	find.Dir = "../../../.."
	return find.Output()
})

// opa runs the real OPA in a folder.
func opa(t *testing.T, dir string, args ...string) {
	t.Helper()
	path, err := opaPath()
	require.NoError(t, err)
	command := exec.CommandContext(t.Context(), strings.TrimSpace(string(path)), args...)
	command.Dir = dir
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
}

func folder(t *testing.T, files source.Files) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	return dir
}

// build runs `opa build` in a folder with these files, and reads the bundle.
func build(t *testing.T, files source.Files, args ...string) source.Files {
	t.Helper()
	file := filepath.Join(t.TempDir(), "bundle.tar.gz")
	opa(t, folder(t, files), append([]string{"build", "-o", file}, args...)...)
	built, err := bundle.Open(file)
	require.NoError(t, err)
	return built
}

func versionOf(t *testing.T, files source.Files) string {
	t.Helper()
	p, err := policy.Load(files, policy.Options{})
	require.NoError(t, err)
	return p.Version()
}

func TestOpen_BundleFromOPA_HasTheFoldersVersion(t *testing.T) {
	starter := pdptest.Starter(t)
	elsewhere := folder(t, starter)
	for _, dir := range []string{".", elsewhere, "../" + filepath.Base(elsewhere)} {
		assert.Equal(t, versionOf(t, starter), versionOf(t, build(t, starter, "-b", dir)), dir)
	}
}

func pack(t *testing.T, headers ...tar.Header) []byte {
	t.Helper()
	var packed bytes.Buffer
	zip, err := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	require.NoError(t, err)
	archive := tar.NewWriter(zip)
	for _, header := range headers {
		require.NoError(t, archive.WriteHeader(&header))
		_, err := archive.Write(make([]byte, header.Size))
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	require.NoError(t, zip.Close())
	return packed.Bytes()
}

func TestRead_HandMadeArchive_SkipsWhatAFolderWould(t *testing.T) {
	files, err := bundle.Read(bytes.NewReader(pack(t, tar.Header{Name: "./", Typeflag: tar.TypeDir},
		tar.Header{Name: "./a.rego", Size: 1}, tar.Header{Name: "./._a.rego"}, tar.Header{Name: "./README.md"})))
	require.NoError(t, err)
	assert.Equal(t, source.Files{"a.rego": {0}}, files)
}

func TestRead_BadArchive_NamesTheCause(t *testing.T) {
	rules := tar.Header{Name: "a.rego", Size: 100}
	whole := pack(t, rules)
	many := make([]tar.Header, 10_001)
	for i := range many {
		many[i].Name = fmt.Sprint(i, ".rego")
	}
	for name, c := range map[string]struct {
		packed []byte
		want   string
	}{
		"empty":     {nil, "not a .tar.gz"},
		"cut short": {whole[:len(whole)-4], "cut short"},
		"too large": {pack(t, rules, tar.Header{Name: "data.json", Size: 65 << 20}), "limit of 64 MiB"},
		"too many":  {pack(t, many...), "limit of 10000 files"},
		"too deep":  {pack(t, tar.Header{Name: strings.Repeat("a/", 5000) + "a.rego"}), "limit of 1000 folders"},
		"twice":     {pack(t, rules, tar.Header{Name: "/x/../a.rego"}), `"a.rego" twice`},

		"link": {pack(t, tar.Header{Name: "a.rego", Typeflag: tar.TypeSymlink, Linkname: "b"}), "not a regular file"},

		"hidden rules":  {pack(t, rules, tar.Header{Name: ".more/deny.rego"}), "hidden folder"},
		"under a file":  {pack(t, rules, tar.Header{Name: "a.rego/deny.rego"}), "both a file and a folder"},
		"without rules": {pack(t, tar.Header{Name: "data.json"}), "no .rego file"},
	} {
		_, err := bundle.Read(bytes.NewReader(c.packed))
		assert.ErrorContains(t, err, c.want, name)
	}
}
