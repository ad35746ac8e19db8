package routes

import (
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/pdptest"
	"github.com/assent-pdp/assent/test/process"
)

// gate is a server, with a token for each caller.
type gate struct {
	*process.Server
	tokens map[pdptest.Role]string
	open   map[string]bool // by optional door
}

func TestEveryEntrance_WithEachRoleAndNone_AdmitsOnlyThoseInTheTable(t *testing.T) {
	program := listingItsRoutes(t)
	setups := map[string][]string{"by default": nil}
	for door := range optionalDoors {
		setups["with "+door] = []string{door}
	}
	for name, doors := range setups {
		t.Run(name, func(t *testing.T) {
			g := start(t, program, doors)
			t.Run("gRPC", g.walkRPCs)
			t.Run("HTTP", g.walkRoutes)
		})
	}
}

// listingItsRoutes builds the real server with one more field in its log.
func listingItsRoutes(t *testing.T) string {
	lister, err := os.ReadFile("testdata/patterns.go")
	require.NoError(t, err)
	program, err := process.Variant(t.TempDir(),
		process.Change{File: "pdp/cli/patterns.go", Becomes: string(lister)},
		process.Change{File: "pdp/cli/serve.go", Was: `Info("serving",`, Becomes: `Info("serving", "routes", patternsOf(s.Mux),`})
	require.NoError(t, err)
	return program
}

func start(t *testing.T, program string, doors []string) *gate {
	g := &gate{open: map[string]bool{}, tokens: map[pdptest.Role]string{forger: "assent_unknown"}}
	config := process.Config{Program: program}
	for _, door := range doors {
		g.open[door], config.Flags = true, append(config.Flags, optionalDoors[door](t)...)
	}
	if g.open["oidc"] {
		config.Flags = append(config.Flags, "--oidc-local-reviewers", "only-reviewer")
	}
	g.Server = process.Start(t, config)
	for _, role := range slices.Concat(runners, people) {
		g.tokens[role] = g.Token(t, "only-"+string(role), role)
	}
	return g
}

// split gives the names in a table that this server must have, and those that it must not.
func (g *gate) split(table map[string]entrance) (present, absent []string) {
	for _, name := range slices.Sorted(maps.Keys(table)) {
		if door := table[name].door; door == "" || g.open[door] {
			present = append(present, name)
		} else {
			absent = append(absent, name)
		}
	}
	return present, absent
}
