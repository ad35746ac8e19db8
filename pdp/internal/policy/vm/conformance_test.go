package vm

import (
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/test/cases"
	"github.com/open-policy-agent/opa/v1/topdown"
	"github.com/open-policy-agent/opa/v1/types"
	"github.com/open-policy-agent/opa/v1/util"
	"github.com/stretchr/testify/require"
)

// skippedCases gives the reason for each prefix of a case's name.
var skippedCases = map[string]string{
	"net.lookup_ip_addr/": "needs the network",
}

// changedCases are all the cases whose results Assent's built-ins change on purpose. Each has the result that it gets
// instead, or part of the error.
var changedCases = map[string]string{
	// %v writes a number out in full.
	"strings/sprintf: float too big": `[{"x": "hi 2` + strings.Repeat("0", 308) + `"}]`,
	// These are errors in OPA too, but are now over a limit first.
	"units_parse/exponent too large":                                           "a number is too long",
	"units_parse_bytes/exponent too large":                                     "a number is too long",
	"jsonbuiltins/unmarshal number beyond the supported exponent is undefined": "a number is too long",
	"jsonbuiltins/unmarshal number with too big an exponent is undefined":      "a number is too long",
}

func TestConformance_OPACases_OnlyTheListedDifferAndClosuresAnswerMost(t *testing.T) {
	// The module embeds only the cases for Rego v1; those for v0 lie beside them.
	dir, err := exec.Command("go", "list", "-f", "{{.Dir}}", "github.com/open-policy-agent/opa/v1/test/cases").Output()
	require.NoError(t, err)
	for name, version := range map[string]ast.RegoVersion{"v0": ast.RegoV0, "v1": ast.RegoV1} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			all, err := cases.Load(filepath.Join(strings.TrimSpace(string(dir)), "testdata", name))
			require.NoError(t, err)
			var ran, wantResult, fromClosures int
			for _, c := range all.Cases {
				t.Run(c.Note, func(t *testing.T) {
					for prefix, reason := range skippedCases {
						if strings.HasPrefix(c.Note, prefix) {
							t.Skip(reason)
						}
					}
					ran++
					if instead, ok := changedCases[c.Note]; ok {
						runChangedCase(t, c, version, instead)
						return
					}
					closuresErr := runCase(t, c, version)
					if c.WantError == nil && c.WantErrorCode == nil {
						wantResult++
						if closuresErr == nil {
							fromClosures++
						} else {
							t.Log("left to the interpreter:", closuresErr)
						}
					}
				})
			}
			t.Logf("ran %d of %d cases; the closures answered %d of the %d that expect a result",
				ran, len(all.Cases), fromClosures, wantResult)
			for name := range changedCases {
				exists := slices.ContainsFunc(all.Cases, func(c cases.TestCase) bool { return c.Note == name })
				require.True(t, exists || version == ast.RegoV0, "no case is named %q", name)
			}
			require.GreaterOrEqual(t, 100*fromClosures, 95*wantResult)
		})
	}
}

// runCase checks Eval against the case, and returns why the closures did not answer.
func runCase(t *testing.T, c cases.TestCase, version ast.RegoVersion) error {
	require.Empty(t, c.Env, "no case so far sets the environment")
	e, env := caseEvaluator(t, c, version), Env{Input: caseInput(t, c)}
	results, err := e.Eval(env)
	if c.WantError != nil {
		require.ErrorContains(t, err, *c.WantError)
	}
	if c.WantErrorCode != nil {
		require.ErrorIs(t, err, &topdown.Error{Code: *c.WantErrorCode})
	}
	if c.WantError == nil && c.WantErrorCode == nil {
		require.NoError(t, err)
		want, got := ast.NewSet(), ast.NewSet()
		for _, bindings := range *c.WantResult {
			want.Add(ast.NewTerm(ast.MustInterfaceToValue(bindings)))
		}
		for _, row := range results[0].Value.([]any) {
			bindings := maps.Clone(row.(map[string]any))
			for name, v := range bindings {
				if c.SortBindings {
					bindings[name] = slices.SortedFunc(slices.Values(v.([]any)), util.Compare)
				}
			}
			got.Add(ast.NewTerm(ast.MustInterfaceToValue(bindings)))
		}
		require.Zero(t, want.Compare(got), "want %v\n got %v", want, got)
	}
	_, closuresErr := e.RunClosures(env)
	return closuresErr
}

// runChangedCase checks that both evaluators give the listed result, and that the case expects another.
func runChangedCase(t *testing.T, c cases.TestCase, version ast.RegoVersion, instead string) {
	e, env := caseEvaluator(t, c, version), Env{Input: caseInput(t, c)}
	for _, eval := range evaluators(e) {
		results, err := eval(env)
		if err != nil {
			require.ErrorContains(t, err, instead)
			require.False(t, c.WantError != nil && strings.Contains(err.Error(), *c.WantError), "the case passes")
			continue
		}
		got := ast.MustInterfaceToValue(results[0].Value)
		require.Equal(t, instead, got.String())
		require.False(t, c.WantResult != nil && ast.MustInterfaceToValue(*c.WantResult).Compare(got) == 0,
			"the case passes")
	}
}

// caseEvaluator has one document: the array of the bindings of the case's query.
func caseEvaluator(t *testing.T, c cases.TestCase, version ast.RegoVersion) *Evaluator {
	options := ast.ParserOptions{RegoVersion: version, Capabilities: caseCapabilities[c.ExperimentalKeywords]}
	modules := map[string]*ast.Module{}
	for i, source := range c.Modules {
		name := fmt.Sprintf("test-%d.rego", i)
		module, err := ast.ParseModuleWithOpts(name, source, options)
		require.NoError(t, err)
		modules[name] = module
	}
	compiler := ast.NewCompiler().WithDefaultRegoVersion(version).WithCapabilities(options.Capabilities)
	compiler.Compile(modules)
	require.Empty(t, compiler.Errors)

	query, bindings := ast.MustParseBody(c.Query), ast.NewObject()
	params := ast.VarVisitorParams{SkipRefCallHead: true, SkipClosures: true}
	for name := range query.Vars(params).Diff(ast.ReservedVars) {
		if !name.IsWildcard() {
			bindings.Insert(ast.StringTerm(string(name)), ast.NewTerm(name))
		}
	}
	s := spec{compiler: compiler, lenient: !c.StrictError, orderMixedTypes: true}
	s.documents = []*ast.Term{ast.ArrayComprehensionTerm(ast.NewTerm(bindings), query)}
	if c.Data != nil {
		s.data = *c.Data
	}
	e, err := newEvaluator(s)
	require.NoError(t, err)
	return e
}

// caseCapabilities, by whether a case wants experimental keywords, allow no host at all.
var caseCapabilities = func() map[bool]*ast.Capabilities {
	// One case calls test.sleep between two readings of the clock. Any call takes long enough.
	ast.RegisterBuiltin(&ast.Builtin{Name: "test.sleep", Decl: types.NewFunction(types.Args(types.S), types.Nl)})
	topdown.RegisterBuiltinFunc(
		"test.sleep",
		func(_ topdown.BuiltinContext, _ []*ast.Term, iter func(*ast.Term) error) error {
			return iter(ast.NullTerm())
		},
	)
	all := map[bool]*ast.Capabilities{}
	for _, experimental := range []bool{false, true} {
		all[experimental] = ast.CapabilitiesForThisVersion(ast.CapabilitiesExperimentalKeywords(experimental))
		all[experimental].AllowNet = []string{}
	}
	return all
}()

func caseInput(t *testing.T, c cases.TestCase) any {
	switch {
	case c.InputTerm != nil:
		term := ast.MustParseTerm(*c.InputTerm)
		plain, err := ast.JSON(term.Value)
		require.NoError(t, err)
		if ast.MustInterfaceToValue(plain).Compare(term.Value) != 0 {
			return term.Value
		}
		return plain
	case c.Input != nil:
		return *c.Input
	}
	return undefined{}
}
