package vm

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEval_SeveralRules_OneResultEach(t *testing.T) {
	const source = "package p\na if input.x == data.x\nb if input.y\n" +
		"c contains x if some x in [2, 1]\nd := time.now_ns()"
	e := evaluatorFor(t, source, map[string]any{"x": "1"}, "a", "b", "c", "d", "absent")
	for _, eval := range []func(Env) ([]Result, error){e.Eval, e.RunClosures} {
		got, err := eval(Env{Input: map[string]any{"x": "1"}, Now: time.Unix(0, 7)})
		require.NoError(t, err)
		require.Equal(t, []Result{
			{true, true}, {}, {[]any{json.Number("1"), json.Number("2")}, true}, {json.Number("7"), true}, {},
		}, got)
	}
}

func TestNew_PolicyWithErrors_IsRefused(t *testing.T) {
	compiler := ast.NewCompiler()
	compiler.Compile(map[string]*ast.Module{"p.rego": ast.MustParseModule("package p\na if unsafe")})
	_, err := New(configFor(compiler, nil, "a"))
	require.ErrorContains(t, err, "compiled without errors")
}

// Each row is a place where the plan, taken at its word, parts from the interpreter, or nearly does.
func TestEval_WherePlanAndInterpreterCouldDiffer_GivesTheInterpretersAnswer(t *testing.T) {
	const closures, interpreter = true, false
	for _, c := range []struct {
		name, rules, input string
		// want is JSON, "undefined", or an error's code.
		want       string
		byClosures bool
	}{
		{
			"spellings of a number are one member",
			`r := [input.a in {1}, {1: "x"}[input.a], input.a == 1.0]`,
			`{"a": 1e0}`, `[true, "x", true]`, closures,
		},
		{"two spellings in one set", `r := count({x | some x in input})`, `[1, 1.0, 1e0]`, `1`, interpreter},
		{
			"integers beyond 2^53",
			`r := [input[0] == input[1], input[0] < input[1], input[1] + 1]`,
			`[9007199254740992, 9007199254740993]`, `[false, true, 9007199254740994]`, closures,
		},
		{"number as a key of base data", `r := data.digits[input]`, `1`, `"one"`, interpreter},
		{"digits as a position in base data", `r := data.list[input]`, `"0"`, `"a"`, interpreter},
		{
			"error before the first match",
			`r if { some x in input; to_number(x) > 0 }`,
			`["x", "1"]`, topdown.BuiltinErr, interpreter,
		},
		{"error after the first match", `r if { some x in input; to_number(x) > 0 }`, `["1", "x"]`, `true`, closures},
		{
			"error under an earlier key",
			`r if { some x in input; to_number(x) > 0 }`,
			`{"b": "1", "a": "x", "c": "1"}`, topdown.BuiltinErr, interpreter,
		},
		{
			"error after a match that settles nothing",
			"r := 1 if { some x in input; to_number(x) > 0 }\nr := 2 if count(input) > 5",
			`["1", "x"]`, topdown.BuiltinErr, interpreter,
		},
		{
			"error before a test that OPA indexes",
			"r if { to_number(input.n); input.t == \"a\" }\nr if input.t == \"b\"\nr if input.t == \"c\"",
			`{"t": "z", "n": "x"}`, `undefined`, closures,
		},
		{
			"error before a test that only we could index",
			"r if { to_number(input.n); input.t == data.digits[\"1\"] }\nr if input.t == \"b\"\nr if input.t == \"c\"",
			`{"t": "z", "n": "x"}`, topdown.BuiltinErr, interpreter,
		},
		{
			"indexed prefix of a number",
			"r if startswith(input.t, \"a\")\nr if startswith(input.t, \"b\")\nr if startswith(input.t, \"c\")",
			`{"t": 1}`, topdown.TypeErr, interpreter,
		},
		{
			"indexed rules on a number",
			"r if input.t == 1\nr if input.t == \"1\"\nr if input.t == \"2\"",
			`{"t": 1.0}`, `true`, closures,
		},
		{"conflicting rules", "r := input.a\nr := input.b", `{"a": 1, "b": 2}`, topdown.ConflictErr, interpreter},
		{"conflicting keys", `r := {"k": x | some x in input}`, `[1, 2]`, topdown.ConflictErr, interpreter},
		{
			"rule adds to another's object",
			"r[k] := input if k := \"a\"\nr[k].z := 1 if k := \"a\"",
			`{"y": 1}`, topdown.ConflictErr, interpreter,
		},
		{"empty set within an object", "r[1] contains 1 if count(input) > 0", `{}`, `{"1": []}`, interpreter},
		{
			"order of a set of variables",
			`r if { a := input[0]; b := input[1]; every x in {a, b} { x + 1 == 0 } }`,
			`["x", 1]`, topdown.TypeErr, interpreter,
		},
		{"membership of a set of variables", `r if input[0] in {input[1], input[2]}`, `[1, 2, 1]`, `true`, closures},
		{"every over a scalar", `r if every x in input { x }`, `1`, `undefined`, closures},
		{
			"one variable in two everys",
			`r if { every x in input.a { y = x; y }; every x in input.b { y = x; y } }`,
			`{"a": [1], "b": [2]}`, `true`, interpreter,
		},
		{
			"negated body in a loop",
			"import future.keywords.not\nr := [x | some x in input; not { x == 1 }]",
			`[1, 2]`, `[2]`, closures,
		},
		{"negated choice of rule", `r if not data.q[input]`, `"no"`, `true`, interpreter},
		{
			"with does not reach the memo",
			"a := input.a\nr := [x, y, a] if { x := a; y := a with input.a as 2 }",
			`{"a": 1}`, `[1, 2, 1]`, closures,
		},
		{
			"with on data does not reach the constant",
			"a := data.digits.a\nr := [x, y] if { x := a; y := a with data.digits.a as 2 }",
			`{}`, `[1.0, 2]`, closures,
		},
		{
			"collection as a condition",
			`r if [to_number(x) | some x in input]`,
			`["x"]`, topdown.BuiltinErr, interpreter,
		},
		{
			"grouping fails for another key",
			`r := n if { k := input.k; n := [to_number(x.n) | some x in input.xs; x.k == k] }`,
			`{"k": 1, "xs": [{"k": 2, "n": "x"}]}`, topdown.BuiltinErr, interpreter,
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			compiler := ast.MustCompileModules(
				map[string]string{"p.rego": "package p\n" + c.rules, "q.rego": "package q\nno := false"},
			)
			e, err := New(configFor(compiler, testObject(t, "data.json"), "r"))
			require.NoError(t, err)
			env := Env{Input: parseJSON(t, c.input)}
			got, err := e.Eval(env)
			switch {
			case strings.HasPrefix(c.want, "eval_"):
				require.ErrorIs(t, err, &topdown.Error{Code: c.want})
				require.ErrorContains(t, err, "p.rego:")
			case c.want == "undefined":
				require.Equal(t, []Result{{}}, got, err)
			default:
				require.Equal(t, []Result{{parseJSON(t, c.want), true}}, got, err)
			}
			_, err = e.RunClosures(env)
			require.Equal(t, c.byClosures, err == nil, err)
			require.Equal(t, parseJSON(t, c.input), env.Input)
		})
	}
}

// The closures stop at the first rule that holds, which is right only while they take rules in the interpreter's order.
func TestEval_ManyRulesInManyFiles_MeetsTheSameErrorsAsTheInterpreter(t *testing.T) {
	const rules = 24
	modules := map[string]string{}
	for i := range rules {
		name := fmt.Sprintf("%d.rego", 20-i%3*9)
		if modules[name] == "" {
			modules[name] = "package p\n"
		}
		modules[name] += fmt.Sprintf("r if to_number(input[%d]) > 0\n", i)
	}
	e, err := New(configFor(ast.MustCompileModules(modules), nil, "r"))
	require.NoError(t, err)
	var n tally
	for holds := range rules {
		for fails := range rules {
			input := make([]any, rules)
			input[fails], input[holds] = "x", "1"
			n.check(t, e, "many rules", input)
		}
	}
	n.requireShare(t, 100)
}

func init() {
	ast.RegisterBuiltin(&ast.Builtin{Name: "test.panic", Decl: ast.NowNanos.Decl})
	topdown.RegisterBuiltinFunc("test.panic", func(topdown.BuiltinContext, []*ast.Term, func(*ast.Term) error) error {
		panic("out of order")
	})
}

func TestEval_BuiltinPanics_IsAnErrorAndLaterCallsWork(t *testing.T) {
	e := evaluatorFor(t, "package p\nr := test.panic() if { input } else := 1", nil, "r")
	_, err := e.Eval(Env{Input: true})
	require.ErrorContains(t, err, "panicked: out of order")
	got, err := e.Eval(Env{Input: false})
	require.NoError(t, err)
	require.Equal(t, []Result{{json.Number("1"), true}}, got)
}

func TestEval_GoValueThatIsNotPlainJSON_IsLeftToTheInterpreter(t *testing.T) {
	e := evaluatorFor(t, "package p\nr if { input.n > 100; \"a\" in input.list }", nil, "r")
	for _, input := range []map[string]any{
		{"n": 240, "list": []any{"a"}},
		{"n": json.Number("240"), "list": []string{"a"}},
	} {
		got, err := e.Eval(Env{Input: input})
		require.NoError(t, err)
		require.Equal(t, []Result{{true, true}}, got)
	}
}

// work is a count, and not a time, of what the closures do for one input.
func work(t *testing.T, e *Evaluator, input any) int {
	m := e.program.machines.New().(*machine)
	require.NoError(t, e.Declined())
	_, err := e.program.run(m, Env{Input: input})
	require.NoError(t, err)
	return m.work
}

func TestEval_ManyPerToolRules_DoTheWorkOfFew(t *testing.T) {
	for _, tool := range []string{"t1", "v1", "s1_read", "unknown"} {
		input := testObject(t, "input.json")
		input["tool"] = tool
		few, many := evaluatorFor(
			t,
			perToolPolicy(20),
			nil,
			decisionRules...), evaluatorFor(
			t,
			perToolPolicy(500),
			nil,
			decisionRules...)
		require.Equal(t, work(t, few, input), work(t, many, input), tool)
	}
}

func TestEval_LargeCollection_CostsNothingBeyondTheAnswer(t *testing.T) {
	for _, rules := range []string{
		`r if { some x in input; count(x) > 0 }`,
		`r if every x in input { x == "b" }`,
		`r if { f(input) }` + "\n" + `f(xs) if xs[_] == "a"`,
	} {
		e := evaluatorFor(t, "package p\n"+rules, nil, "r")
		large := make([]any, 1000)
		large[0] = "a"
		require.Equal(t, work(t, e, large[:1]), work(t, e, large), rules)
	}
}

func TestEval_DocumentOfDataAlone_IsComputedOnce(t *testing.T) {
	e := evaluatorFor(t, "package p\nnames := {name | some name, _ in data.tools}\nr if input in names",
		testObject(t, "data.json"), "r")
	first := work(t, e, "read_file")
	require.Less(t, work(t, e, "read_file"), first)
}

func TestEval_ConcurrentCalls_EachGetsItsOwnAnswer(t *testing.T) {
	for _, name := range realisticPolicies {
		e, input := evaluatorFor(
			t,
			testFile(t, name+".rego"),
			testObject(t, "data.json"),
			decisionRules...), testObject(
			t,
			"input.json",
		)
		var callers sync.WaitGroup
		for caller := range 8 {
			callers.Go(func() {
				g := newGenerator(caller)
				for range 30 {
					env := Env{Input: g.mutate(input)}
					got, err := e.Eval(env)
					want, wantErr := e.Interpret(env)
					assert.Equal(t, wantErr == nil, err == nil)
					assert.Equal(t, want, got)
				}
			})
		}
		callers.Wait()
	}
}

func TestEval_TextTestOnAnotherType_IsAnErrorThoughOPAsIndexSkipsIt(t *testing.T) {
	for _, test := range []string{
		`startswith(X, "/etc")`, `endswith(X, ".pem")`, `glob.match("/etc/*", ["/"], X)`,
		`strings.any_prefix_match(X, ["/etc"])`, `strings.any_suffix_match(X, [".pem"])`,
	} {
		for _, form := range []string{
			"r if TEST", "r contains 1 if TEST", "r[k] := 1 if { TEST; k := 1 }", "r if f(input.path)\nf(path) if TEST",
		} {
			subject := "input.path"
			if strings.Contains(form, "f(path)") {
				subject = "path"
			}
			source := "package p\n" + strings.Replace(form, "TEST", strings.Replace(test, "X", subject, 1), 1)
			e := evaluatorFor(t, source, nil, "r")
			for _, path := range []string{`1`, `null`, `false`, `{"a": "/etc/x.pem"}`, `[1]`} {
				_, err := e.Eval(Env{Input: map[string]any{"path": parseJSON(t, path)}})
				require.ErrorIs(t, err, &topdown.Error{Code: topdown.TypeErr}, "%s on %s", source, path)
			}
		}
	}
}

func TestEval_OneKeyOfALargeRule_VisitsThatKeyAlone(t *testing.T) {
	const source = `package p
		granted contains name if { some name, n in data.users; n >= input.least }
		granted contains "extra" if input.least < 5
		level[name] := n - input.least if some name, n in data.users
		r := [[1 | granted[input.a]], [1 | granted[input.b]], [x | x := level[input.a]]]
		whole := [r, count(granted), r, count(level)]`
	users := func(n int) map[string]any {
		all := map[string]any{}
		for i := range n {
			all[fmt.Sprint("u", i)] = integer(i)
		}
		return map[string]any{"users": all}
	}
	input := parseJSON(t, `{"a": "u7", "b": "u1", "least": 3}`)
	require.Equal(
		t,
		work(t, evaluatorFor(t, source, users(50), "r"), input),
		work(t, evaluatorFor(t, source, users(5000), "r"), input),
	)

	e := evaluatorFor(t, source, users(50), "r", "whole")
	var n tally
	for _, a := range []any{"u7", "u1", "extra", "nobody", integer(1), nil} {
		for _, least := range []any{integer(0), integer(6), "text"} {
			n.check(t, e, source, map[string]any{"a": a, "b": "u9", "least": least})
		}
	}
	n.requireShare(t, 100)
}
