package vm

import (
	"maps"
	"slices"
	"testing"

	"github.com/open-policy-agent/opa/v1/ast"
)

func TestFastPaths_AnyArguments_MatchOPAsBuiltins(t *testing.T) {
	calls := []string{
		"object.get(a, b, 0)",
		`regex.match("^[a-z]+$", a)`,
		`$"{a} and {b}"`,
		`sprintf("%v %s", [a, b])`,
		`sprintf("%d", [a])`,
		`sprintf("%.2f %v", [a, b])`, "regex.match(a, b)",
		`glob.match(a, ["/"], b)`,
		`glob.match("/*/*", null, a)`,
		"a in b",
		"a in data.long",
	}
	for _, name := range slices.Concat(
		slices.Collect(maps.Keys(kindTests)),
		slices.Collect(maps.Keys(unaryFastPaths)),
		slices.Collect(maps.Keys(binaryFastPaths)),
	) {
		switch {
		case name == ast.InternalTemplateString.Name || name == ast.Member.Name:
		case ast.BuiltinMap[name].Infix != "":
			calls = append(calls, "(a "+ast.BuiltinMap[name].Infix+" b)")
		case ast.BuiltinMap[name].Decl.Arity() == 1:
			calls = append(calls, name+"(a)")
		default:
			calls = append(calls, name+"(a, b)")
		}
	}
	for _, call := range calls {
		t.Run(call, func(t *testing.T) {
			// JSON has no sets and no other keys than strings, so the policy makes those.
			source := `package p
				as_a := [input.a, {x | some x in input.a}, {i: x | some i, x in input.a}]
				as_b := [input.b, {x | some x in input.b}, {i: x | some i, x in input.b}]
				r := result if { a := as_a[input.i]; b := as_b[input.j]; result := ` + call + ` }`
			e, g := evaluatorFor(t, source, testObject(t, "data.json"), "r"), newGenerator(0)
			var n tally
			for range 500 {
				i, j := pick(g, []int{0, 0, 0, 1, 1, 2}), pick(g, []int{0, 0, 0, 1, 1, 2})
				n.check(t, e, source,
					map[string]any{"a": g.value(2), "b": g.value(2), "i": integer(i), "j": integer(j)})
			}
			n.requireShare(t, 85)
		})
	}
}
