package vm

import (
	"io"
	"math"
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/open-policy-agent/opa/v1/ast"
)

// pattern is a regular expression, with what decides its cost. One search takes at most size steps for each byte.
type pattern struct {
	size float64
	// compiled is nil if the pattern is invalid or over patternLimit.
	compiled *regexp.Regexp
	// resumed finds the next match, as group 1, in a text that starts one character early. That character gives ^
	// and \b their context.
	resumed func() (*regexp.Regexp, error)
}

var patterns = struct {
	sync.RWMutex
	bySource map[string]*pattern
	size     float64
}{bySource: map[string]*pattern{}}

// patternFor compiles a pattern, or finds it in a cache of bounded size.
func patternFor(source string) *pattern {
	const cachedSize, overhead = 10 * maxPatternSize, 100
	patterns.RLock()
	p := patterns.bySource[source]
	patterns.RUnlock()
	if p != nil {
		return p
	}
	source = strings.Clone(source) // It may be part of a much larger call.
	p = newPattern(source)
	if p.compiled == nil {
		return p
	}
	patterns.Lock()
	defer patterns.Unlock()
	if patterns.size > cachedSize {
		clear(patterns.bySource)
		patterns.size = 0
	}
	patterns.bySource[source] = p
	patterns.size += max(p.size, sourceSize(source)) + overhead
	return p
}

func newPattern(source string) *pattern {
	if size := sourceSize(source); size > maxPatternSize {
		return &pattern{size: size}
	}
	parsed, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return &pattern{}
	}
	// Each thread of a search has its own copy of the groups' positions.
	const groupsPerStep = 16
	p := &pattern{size: expandedSize(parsed) * float64(1+parsed.MaxCap()/groupsPerStep)}
	if p.size <= maxPatternSize {
		p.compiled, _ = regexp.Compile(source)
		p.resumed = sync.OnceValues(func() (*regexp.Regexp, error) {
			return regexp.Compile(`\A(?s:..*?)(` + parsed.String() + `)`)
		})
	}
	return p
}

// sourceSize is the cost of parsing a pattern. A Unicode class, or a range that ends beyond ASCII, takes as long as
// hundreds of characters.
func sourceSize(source string) float64 {
	const perWideClass = 200
	size := len(source)
	for i := 1; i < len(source); i++ {
		before, c := source[i-1], source[i]
		isClass := before == '\\' && (c == 'p' || c == 'P')
		if isClass || before == '-' && (c >= utf8.RuneSelf || strings.HasPrefix(source[i:], `\x{`)) {
			size += perWideClass
		}
	}
	return float64(size)
}

// expandedSize is about the length of a pattern with its counted repeats written out.
func expandedSize(re *syntax.Regexp) float64 {
	if re.Op == syntax.OpLiteral {
		return float64(len(re.Rune))
	}
	size := 1.0
	for _, sub := range re.Sub {
		size += expandedSize(sub)
	}
	if re.Op == syntax.OpRepeat {
		size *= float64(max(1, re.Min, re.Max))
	}
	return size
}

// matches is MatchString, but a slow search can be cancelled, and then its result means nothing.
func (p *pattern) matches(text string, args arguments) bool {
	// A reader is slower, most of all for a pattern with a literal prefix, to which it cannot skip ahead.
	quick := maxSteps / 100.0
	if prefix, _ := p.compiled.LiteralPrefix(); prefix != "" {
		quick = maxSteps
	}
	if p.size*float64(len(text)) <= quick {
		return p.compiled.MatchString(text)
	}
	return p.compiled.MatchReader(&meteredText{rest: text, args: args, stepsPerRune: p.size, limit: math.Inf(1)})
}

// meteredText counts the steps of a search. It ends early if they pass its limit, or the evaluation is cancelled.
type meteredText struct {
	rest                string
	args                arguments
	stepsPerRune, limit float64
	steps, nextPoll     float64
}

func (t *meteredText) ReadRune() (r rune, size int, err error) {
	const stepsPerPoll = 1024
	t.steps += t.stepsPerRune
	if t.steps > t.nextPoll {
		t.nextPoll = t.steps + stepsPerPoll
		if t.args.cancelled() {
			t.steps, t.rest = math.Inf(1), ""
		}
	}
	if t.rest == "" || t.steps > t.limit {
		return 0, 0, io.EOF
	}
	r, size = utf8.DecodeRuneInString(t.rest)
	t.rest = t.rest[size:]
	return r, size, nil
}

// findAll searches a text as Go's FindAll does, and counts the matches and the steps. It stops at stepLimit.
func (p *pattern) findAll(text string, args arguments) (matches, total float64) {
	resumed, err := p.resumed()
	if err != nil {
		return math.Inf(1), math.Inf(1)
	}
	reader := &meteredText{rest: text, args: args, stepsPerRune: p.size, limit: maxSteps}
	match := p.compiled.FindReaderIndex(reader)
	for position := 0; match != nil && reader.steps <= maxSteps; {
		matches++
		if match[1] == len(text) {
			break
		}
		if match[1] > position {
			position = match[1]
		} else {
			_, width := utf8.DecodeRuneInString(text[position:])
			position += width
		}
		_, width := utf8.DecodeLastRuneInString(text[:position])
		start := position - width
		reader.rest = text[start:]
		match = resumed.FindReaderSubmatchIndex(reader)
		if match != nil {
			match = []int{start + match[2], start + match[3]}
		}
	}
	return matches, reader.steps
}

// mostMatches is an upper bound that is quick to find.
func (p *pattern) mostMatches(text string) float64 {
	prefix, _ := p.compiled.LiteralPrefix()
	return float64(strings.Count(text, prefix))
}

func (p *pattern) matchTerm(text string, args arguments) (*ast.Term, error) {
	matches := p.matches(text, args)
	if args.cancelled() {
		return nil, errCancelled
	}
	return ast.InternedTerm(matches), nil
}

func matchRegex(args arguments) (*ast.Term, error) {
	p := patternFor(args.text(0))
	if !args.areTexts(0, 1) || p.compiled == nil {
		return nil, nil
	}
	return p.matchTerm(args.text(1), args)
}
