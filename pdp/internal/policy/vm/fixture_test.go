package vm

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/util"
	"github.com/stretchr/testify/require"
)

// realisticPolicies name files in testdata.
var realisticPolicies = []string{"starter", "loops", "sets", "regex", "globs", "functions"}

var decisionRules = []string{"allow", "deny", "review", "preconditions", "budgets"}

func testFile(t testing.TB, name string) string {
	content, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	return string(content)
}

func parseJSON(t testing.TB, text string) any {
	var v any
	require.NoError(t, util.UnmarshalJSON([]byte(text), &v))
	return v
}

func testObject(t testing.TB, name string) map[string]any {
	return parseJSON(t, testFile(t, name)).(map[string]any)
}

func configFor(compiler *ast.Compiler, data map[string]any, rules ...string) Config {
	cfg := Config{Compiler: compiler, Data: data}
	for _, rule := range rules {
		cfg.Rules = append(cfg.Rules, ast.MustParseRef("data.p."+rule))
	}
	return cfg
}

// evaluatorFor evaluates the named rules of source, which is package p.
func evaluatorFor(t testing.TB, source string, data map[string]any, rules ...string) *Evaluator {
	compiler, err := ast.CompileModules(map[string]string{"p.rego": source})
	require.NoError(t, err)
	e, err := New(configFor(compiler, data, rules...))
	require.NoError(t, err)
	return e
}

// evaluators are the two ways to evaluate: the closures, with the interpreter behind them, and the interpreter alone.
func evaluators(e *Evaluator) map[string]func(Env) ([]Result, error) {
	return map[string]func(Env) ([]Result, error){
		"closures":    e.Eval,
		"interpreter": func(env Env) ([]Result, error) { return e.Interpret(env) },
	}
}

// evalExpression gives the value of an expression as JSON, or its error. It fails unless both evaluators agree.
func evalExpression(t *testing.T, expression string, input any) (string, error) {
	e, env := evaluatorFor(t, "package p\nr := "+expression, nil, "r"), Env{Input: input}
	want, wantErr := e.Interpret(env)
	got, err := e.Eval(env)
	if wantErr != nil {
		require.EqualError(t, err, wantErr.Error())
		return "", err
	}
	require.NoError(t, err)
	require.Equal(t, want, got)
	require.True(t, got[0].Defined)
	text, err := json.Marshal(got[0].Value)
	require.NoError(t, err)
	return string(text), nil
}

// perToolPolicy has n rules, in the forms that people write them.
func perToolPolicy(n int) string {
	var source strings.Builder
	source.WriteString("package p\n")
	for i := range n / 5 {
		fmt.Fprintf(&source, `
allow if input.tool == "t%[1]d"
allow if input.tool in {"u%[1]d", "v%[1]d"}
deny contains {"code": "limit_%[1]d"} if { input.tool == "t%[1]d"; input.args.amount > %[1]d }
deny contains "held %[1]d" if { count(input.state.status) > 4; "t%[1]d" == input.tool }
review contains "server %[1]d" if startswith(input.tool, "s%[1]d_")
`, i)
	}
	return source.String()
}
