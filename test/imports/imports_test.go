package imports

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/test/process"
)

const (
	module    = "github.com/assent-pdp/assent/"
	opaAndSQL = `github.com/open-policy-agent/.*|database/sql|modernc.org/.*|github.com/jackc/.*`
)

// forbidden says, for packages that match a pattern, what they may not import, even through others.
var forbidden = map[string]string{
	`pdp/internal/call`:                        opaAndSQL + `|pdp(/.*)?`,
	`pdp/internal/approval`:                    opaAndSQL + `|pdp|pdp/(policy|ledger|identity|door|server).*`,
	`pdp/permit`:                               opaAndSQL + `|pdp|pdp/(approval|policy|ledger|identity|door|server).*`,
	`pdp/client`:                               opaAndSQL + `|pdp|pdp/(policy|ledger|door|server).*`,
	`pdp/internal/policy(/vm)?`:                `database/sql|pdp|pdp/(ledger|identity|door|server).*`,
	`pdp/internal/ledger(/journal|/sqlstore)?`: `github.com/open-policy-agent/.*|pdp|pdp/(policy|identity|door|server).*`,
	`pdp`:         `pdp/(door|server).*|pdp/internal/ledger/sqlstore`,
	`pdp/door/.*`: `pdp/internal/server|pdp/internal/ledger/sqlstore`,
	`cmd/assent`:  `test/.*|pdp/pdptest|github.com/stretchr/.*`,
}

func matches(pattern, path string) bool {
	return regexp.MustCompile(`^(` + pattern + `)$`).MatchString(path)
}

// packages gives each package of the product, with all that it depends on.
func packages(t *testing.T) (root string, dependencies map[string][]string) {
	root, err := process.Root()
	require.NoError(t, err)
	list := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "./pdp/...", "./cmd/assent")
	list.Dir = root
	output, err := list.Output()
	require.NoError(t, err)
	dependencies = map[string][]string{}
	for line := range strings.Lines(strings.ReplaceAll(string(output), module, "")) {
		paths := strings.Fields(line)
		dependencies[paths[0]] = paths[1:]
		_, err := os.ReadDir(filepath.Join(root, paths[0])) // so that `go test` does not answer from its cache after a change
		require.NoError(t, err)
	}
	return root, dependencies
}

func TestImports_KeepToTheLayers(t *testing.T) {
	_, dependencies := packages(t)
	for importers, banned := range forbidden {
		checked := 0
		for importer, imported := range dependencies {
			if !matches(importers, importer) {
				continue
			}
			checked++
			for _, path := range imported {
				assert.False(t, matches(banned, path), "%s depends on %s", importer, path)
			}
		}
		assert.NotZero(t, checked, "no package matches %s", importers)
	}
}

func TestArchitecturePage_HasALineForEachPackage(t *testing.T) {
	root, dependencies := packages(t)
	page, err := os.ReadFile(filepath.Join(root, "docs", "architecture.md"))
	require.NoError(t, err)
	for path := range dependencies {
		assert.True(t, strings.Contains(string(page), "`"+path+"`"), "docs/architecture.md does not name %s", path)
	}
}
