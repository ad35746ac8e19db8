package vm

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/stretchr/testify/require"
)

// compareEngines times the closures and the interpreter on one input, with a time limit as in production.
func compareEngines(b *testing.B, name string, e *Evaluator, input any) {
	env := Env{Input: input, Now: time.Now(), Timeout: time.Hour}
	want, err := e.Interpret(env)
	require.NoError(b, err)
	got, err := e.RunClosures(env)
	require.NoError(b, err)
	require.Equal(b, want, got)

	measure := func(engine string, eval func(Env) ([]Result, error)) {
		b.Run(name+"/"+engine, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := eval(env); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	measure("closures", e.Eval)
	measure("interpreter", func(env Env) ([]Result, error) { return e.Interpret(env) })
}

// refundInput has no argument but the amount.
func refundInput(b *testing.B, tool string) map[string]any {
	input := testObject(b, "input.json")
	input["tool"], input["args"] = tool, parseJSON(b, `{"amount": 240}`)
	return input
}

func BenchmarkPolicies(b *testing.B) {
	for _, name := range realisticPolicies {
		input := testObject(b, "input.json")
		if name == "starter" {
			input = refundInput(b, "create_refund")
		}
		compareEngines(b, name,
			evaluatorFor(b, testFile(b, name+".rego"), testObject(b, "data.json"), decisionRules...), input)
	}
}

func BenchmarkPerToolRules(b *testing.B) {
	for _, n := range []int{10, 1000} {
		compareEngines(b, fmt.Sprint(n), evaluatorFor(b, perToolPolicy(n), nil, decisionRules...), refundInput(b, "t1"))
	}
}

func BenchmarkLarge(b *testing.B) {
	starter, data := testFile(b, "starter.rego"), testObject(b, "data.json")
	input := refundInput(b, "create_refund")
	input["args"].(map[string]any)["rows"] = parseJSON(b,
		"["+strings.Repeat(`{"id": 1, "name": "a row"},`, 19_000)+"{}]")
	compareEngines(b, "500KB_argument", evaluatorFor(b, starter, data, decisionRules...), input)

	const tool = `{"role": "support", ` +
		`"limits": [{"field": "amount", "review_above": 100, "deny_above": 5000}], ` +
		`"bind": ["state.status", "state.hold"]}`
	var names []any
	for i := range 15_000_000 / len(tool) {
		name := fmt.Sprint("tool_", i)
		data["tools"].(map[string]any)[name], names = parseJSON(b, tool), append(names, name)
	}
	compareEngines(b, "15MB_data", evaluatorFor(b, starter, data, decisionRules...), refundInput(b, "create_refund"))

	const grants = "package p\n" +
		"granted contains name if { some name, tool in data.tools; tool.role in input.actor.roles }\n"
	keyed := evaluatorFor(b, grants+"allow if granted[input.tool]", data, "allow")
	compareEngines(b, "keyed_lookup", keyed, refundInput(b, "create_refund"))

	data["names"] = names
	scan := evaluatorFor(b, "package p\nallow if { some name in data.names; startswith(input.tool, name) }", data,
		"allow")
	listed := evaluatorFor(b, "package p\nallow if not input.tool in data.names", data, "allow")
	compareEngines(b, "blocklist", listed, refundInput(b, "create_refund"))
	compareEngines(b, "first_match", scan, refundInput(b, "tool_3"))
}

func BenchmarkArithmetic(b *testing.B) {
	const source = `package p
		total := input.price * input.quantity + input.fee
		r := sprintf("%v is above %v", [total, 100]) if total > 100`
	e := evaluatorFor(b, source, nil, "r")
	compareEngines(b, "integers", e, parseJSON(b, `{"price": 21, "quantity": 50, "fee": 3}`))
	compareEngines(b, "money", e, parseJSON(b, `{"price": 19.99, "quantity": 50, "fee": 0.35}`))
}

func BenchmarkNew_1000Rules(b *testing.B) {
	cfg := configFor(ast.MustCompileModules(map[string]string{"p.rego": perToolPolicy(1000)}), nil, decisionRules...)
	b.ReportAllocs()
	for b.Loop() {
		e, err := New(cfg)
		require.NoError(b, err)
		require.NoError(b, e.Declined())
	}
}
