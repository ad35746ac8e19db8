package policy

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	opaloader "github.com/open-policy-agent/opa/v1/loader"
	"github.com/open-policy-agent/opa/v1/rego"
	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/internal/policy/source"
	"github.com/assent-pdp/assent/pdp/internal/policy/vm"
)

func BenchmarkEvaluate(b *testing.B) {
	p := starter(b)
	for _, c := range []struct{ name, tool, args string }{
		{"read", "get_invoice", `{}`},
		{"allow", "create_refund", `{"amount": 40}`},
		{"review", "create_refund", `{"amount": 240}`},
		{"unlisted", "delete_customer", `{}`},
		{"invalid", "create_refund", `{"amount": "240"}`},
	} {
		b.Run(c.name, func(b *testing.B) {
			sent := newCall(b, c.tool, c.args, paid)
			b.ReportAllocs()
			for b.Loop() {
				p.Evaluate(sent, noon)
			}
		})
	}
}

// BenchmarkRules times the starter's rules alone, on the closures and on OPA's interpreter.
func BenchmarkRules(b *testing.B) {
	p := starter(b)
	rules, env := p.decision.evaluator, vm.Env{Now: noon, Timeout: time.Hour}
	env.Input, env.Fields = p.Input(newCall(b, "create_refund", `{"amount": 240}`, paid).HasNoSecrets())
	for name, eval := range map[string]func(vm.Env) ([]vm.Result, error){
		"closures":    rules.Eval,
		"interpreter": func(env vm.Env) ([]vm.Result, error) { return rules.Interpret(env) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := eval(env); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// repeated fills in format with 0, 1 and so on, until there are count of them.
func repeated(format string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func BenchmarkLoad(b *testing.B) {
	const lookup = `allow if data.users[input.actor.id].limit > 1`
	for _, c := range []struct {
		name    string
		content source.Files
	}{
		{"1000_rules", rules(repeated(`deny contains {"code": "c%d", "message": sprintf("%%v", `+
			`[input.args.n])} if { input.tool == "t%[1]d"; input.args.n > %[1]d }`+"\n", 1000),
			"data.yaml", "schemas:\n"+repeated("  t%d: {args: {required: [n], properties: {n: {type: "+
				"number}}}}\n", 1000))},
		{"15MB_JSON", rules(lookup, "data.json", `{"users": {`+repeated(`"user-%d": {"limit": %[1]d, "team": `+
			`"team-%[1]d", "roles": ["a", "b"]},`+"\n", 196_000)+`"z": {}}}`)},
		{"15MB_YAML", rules(lookup, "data.yaml", "users:\n"+repeated("  user-%d:\n    limit: %[1]d\n    team: "+
			"team-%[1]d\n    roles: [a, b]\n", 204_000))},
	} {
		folder := fstest.MapFS{}
		for name, content := range c.content {
			folder[name] = &fstest.MapFile{Data: content}
		}
		b.Run(c.name+"/assent", func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				content, err := source.ReadFS(folder)
				require.NoError(b, err)
				mustLoad(b, content)
			}
		})
		b.Run(c.name+"/opa", func(b *testing.B) {
			if testing.Short() && c.content["data.yaml"] != nil {
				b.Skip("OPA's loader is very slow on a YAML mapping of this size")
			}
			b.ReportAllocs()
			for b.Loop() {
				loaded, err := opaloader.NewFileLoader().WithFS(folder).All([]string{"."})
				require.NoError(b, err)
				store, err := loaded.Store()
				require.NoError(b, err)
				compiler, err := loaded.Compiler()
				require.NoError(b, err)
				_, err = rego.New(rego.Query("data.assent"), rego.Compiler(compiler), rego.Store(store)).
					PrepareForEval(b.Context())
				require.NoError(b, err)
			}
		})
	}
}
