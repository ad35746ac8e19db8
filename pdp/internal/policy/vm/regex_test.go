package vm

import (
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/stretchr/testify/require"
)

func (g generator) join(parts ...string) (text string) {
	for range g.IntN(8) {
		text += pick(g, parts)
	}
	return text
}

func TestRegexMatch_LongText_MatchesAsAShortOneDoes(t *testing.T) {
	for _, source := range []string{`(?i)drop\s+table`, `^x+é`, `\btable$`, `[^x]\x{FFFD}`, `^$`} {
		for _, end := range []string{"", "é DROP table", "é\xff", " tables"} {
			text := strings.Repeat("x", 400_000) + end
			got := patternFor(source).matches(text, arguments{})
			require.Equal(t, regexp.MustCompile(source).MatchString(text), got, "%s on %q", source, end)
		}
	}
}

type alwaysCancelled struct{}

func (alwaysCancelled) Cancel()         {}
func (alwaysCancelled) Cancelled() bool { return true }

func TestRegexMatch_Cancelled_StopsBeforeTheEndOfTheText(t *testing.T) {
	text := strings.Repeat("a", 1<<20) + "@"
	for _, source := range []string{`[a-z]{1,64}@`, `a[a-z]{1,999}@`} {
		args := arguments{[]*ast.Term{ast.StringTerm(source), ast.StringTerm(text)}, alwaysCancelled{}}
		require.False(t, patternFor(source).matches(text, args))
		_, err := matchRegex(args)
		require.ErrorIs(t, err, errCancelled)
	}
}

func TestFindAll_AnyPatternAndText_CountsGosMatches(t *testing.T) {
	g := newGenerator(0)
	for range 5000 {
		p := newPattern(g.join("a", "b", "é", "a*", ".", "|", "^", "$", `\b`, "(?m)", "(b+)", `\Q`))
		if text := g.join("a", "a", "b", "é", " ", "\n"); p.compiled != nil {
			// An empty match just after another is searched for, but not reported.
			got, _ := p.findAll(text, arguments{})
			want := float64(len(p.compiled.FindAllString(text, -1)))
			require.True(t, got >= want && got <= 2*want, "%v on %q: %v, not %v", p.compiled, text, got, want)
			require.GreaterOrEqual(t, p.mostMatches(text), want)
		}
	}
}

func TestGlobAsRegexp_AnyPatternAndText_MatchesAsOPADoes(t *testing.T) {
	g, matches := newGenerator(0), 0
	for range 30_000 {
		glob := g.join("*", "*", "**", "?", "a", "é", "/", ".", ",", "{", "}", "{a,}", "[", "]", "[a-z]", "[!a", "-",
			`\`)
		text := g.join("a", "a", "é", "/", ".", ",", "\n", "-", "]")
		delimiters := pick(g, []string{`null`, `[]`, `["/"]`, `["/", "é"]`})
		term := ast.MustParseTerm(delimiters)
		want := callPlain(ast.GlobMatch, ast.StringTerm(glob), term, ast.StringTerm(text))
		separators, _ := globSeparators(term.Value)
		source, ok := globAsRegexp(glob, separators)
		require.Equal(t, want != nil, ok, glob)
		if ok {
			got := regexp.MustCompile(source).MatchString(text)
			require.EqualValues(t, want.Value, got, "%q, %v, %q", glob, delimiters, text)
			if got {
				matches++
			}
		}
	}
	require.Greater(t, matches, 300)
}

func TestGlobMatch_SeveralStarsOnALongText_TakesMemoryInProportion(t *testing.T) {
	e := evaluatorFor(t, "package p\nr := glob.match(\"*a*a*b*\", [], input)", nil, "r")
	for end, want := range map[string]bool{"": false, "b": true, ".b": false} {
		for _, eval := range evaluators(e) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			got, err := eval(Env{Input: strings.Repeat("a", 3000) + end})
			runtime.ReadMemStats(&after)
			require.Equal(t, []Result{{want, true}}, got, err)
			require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(4<<20))
		}
	}
}
