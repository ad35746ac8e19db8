package vm

import (
	"maps"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/stretchr/testify/require"
)

func TestFastPaths_AnyArguments_MatchOPAsBuiltins(t *testing.T) {
	calls := []string{
		"object.get(a, b, 0)",
		`regex.match("^[a-z]+$", a)`,
		`$"{a} and {b}"`,
		`sprintf("%v %s", [a, b])`,
		`sprintf("%d", [a])`,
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
				n.check(
					t,
					e,
					source,
					map[string]any{"a": g.value(2), "b": g.value(2), "i": integer(i), "j": integer(j)},
				)
			}
			n.requireShare(t, 85)
		})
	}
}

func TestRegexMatch_LongText_MatchesAsAShortOneDoes(t *testing.T) {
	for _, pattern := range []string{`(?i)drop\s+table`, `^x+é`, `\btable$`, `[^x]\x{FFFD}`, `^$`} {
		for _, end := range []string{"", "é DROP table", "é\xff", " tables"} {
			text := strings.Repeat("x", longText+1) + end
			got, ok := constantRegexp(constant(pattern), constant(text))(newMachine(0, 0))
			require.True(t, ok)
			require.Equal(t, regexp.MustCompile(pattern).MatchString(text), got, "%s on %q", pattern, end)
		}
	}
}

func TestRegexMatch_PastTheDeadline_StopsBeforeTheEndOfTheText(t *testing.T) {
	m := newMachine(0, 0)
	m.env.Deadline = time.Unix(1, 0)
	match := constantRegexp(constant(`[a-z]{1,64}@`), constant(strings.Repeat("a", 1<<20)))

	require.PanicsWithValue(t, abort{ErrTimeout}, func() { match(m) })
	require.Less(t, m.work, longText)
}

func TestGlobAsRegexp_AnyPatternAndText_MatchesAsOPADoes(t *testing.T) {
	e, g := evaluatorFor(t, "package p\nr := glob.match(input[0], input[1], input[2])", nil, "r"), newGenerator(0)
	join := func(parts ...string) (text string) {
		for range pick(g, []int{0, 1, 2, 3, 4, 5, 6, 7}) {
			text += pick(g, parts)
		}
		return text
	}
	matches := 0
	for range 20_000 {
		pattern, text := join("*", "*", "**", "?", "a", "é", "/", ".", ","), join("a", "a", "é", "/", ".", ",", "\n")
		delimiters := pick(g, []any{nil, []any{}, []any{"/"}, []any{"/", "."}})
		if compiled := globAsRegexp(pattern, delimiters); compiled != nil {
			want, err := e.Eval(Env{Input: []any{pattern, delimiters, text}})
			require.NoError(t, err)
			require.Equal(t, want[0].Value, compiled.MatchString(text), "%q, %v, %q", pattern, delimiters, text)
			if want[0].Value == true {
				matches++
			}
		}
	}
	require.Greater(t, matches, 1000)
}

func TestGlobMatch_SeveralStarsOnALongText_TakesMemoryInProportion(t *testing.T) {
	e := evaluatorFor(t, "package p\nr := glob.match(\"*a*a*b*\", [], input)", nil, "r")
	for end, want := range map[string]bool{"": false, "b": true, ".b": false} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got, err := e.Eval(Env{Input: strings.Repeat("a", 3000) + end})
		runtime.ReadMemStats(&after)
		require.Equal(t, []Result{{want, true}}, got, err)
		require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(4<<20))
	}
}
