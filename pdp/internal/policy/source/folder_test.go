package source_test

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/internal/policy/source"
)

func readWith(name string) (source.Files, error) {
	return source.ReadFS(fstest.MapFS{"p.rego": {Data: []byte("package assent")}, name: {Data: []byte("x")}})
}

func TestReadFS_NameThatIsNearlyRight_IsRefusedWithTheRightOne(t *testing.T) {
	for meant, names := range map[string][]string{
		"x_test.yaml": {
			"x_test.YAML", "x_TEST.yaml", "x_Test.Yaml", "a/b/x_test.YAML", "x_test.yaml.txt", "x_test.yaml.TXT.txt",
			"x_test.yaml ", "x_test.yaml.", "x_test .yaml", "x_test.ymal", "x_test.yaml.yaml",
		},
		"x_test.yml":  {"x_test.YML", "x_test.yml.txt", "x_tEst.yml"},
		"x_test.rego": {"x_test.REGO", "x_Test.rego", "x_test.rego.txt", "x_test.rgeo"},
		"Deny.rego":   {"Deny.Rego", "Deny.rego.txt", "Deny.rego "},
		"data.json":   {"data.JSON", "data.jsn"},
	} {
		for _, name := range names {
			_, err := readWith(name)
			assert.ErrorContains(t, err, name+": this file would ")
			assert.ErrorContains(t, err, "name it "+meant+",", name)
		}
	}
}

func TestReadFS_OtherNames_AreReadOrSkipped(t *testing.T) {
	for name, isRead := range map[string]bool{
		"X_test.yaml": true, "latest.yaml": true, "LATEST.yaml": true, "old.YAML/d.json": true, "a_Test.json": true,
		"notes.txt": false, "x_test.go": false, "x_test.yaml~": false, "x_test.yaml.bak": false, "pom.xml": false,
	} {
		files, err := readWith(name)
		require.NoError(t, err, name)
		assert.Equal(t, isRead, files[name] != nil, name)
	}
}

func TestReadDir_FileOpenForWriting_IsNamed(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "p.rego"), []byte("package assent"), 0o600))
	for _, name := range []string{"notes.txt", ".p.rego.swp", "data.yaml"} {
		_, err := source.ReadDir(dir)
		require.NoError(t, err, "files that are not read do not matter")
		writer, err := os.Create(filepath.Join(dir, name))
		require.NoError(t, err)
		defer writer.Close()
	}
	_, err := source.ReadDir(dir)
	assert.ErrorContains(t, err, "data.yaml is still open for writing")
}
