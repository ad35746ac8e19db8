package vm

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown/builtins"
)

// OPA's glob matcher backtracks. Each star can multiply its time and memory by the length of the text, and each {a,b}
// can double them. Where that could matter, the glob is matched as a regular expression, in linear time.

func matchGlob(args arguments) (*ast.Term, error) {
	glob, text := args.text(0), args.text(2)
	if isQuickGlob(glob, text, args.value(1)) {
		return nil, nil
	}
	separators, ok := globSeparators(args.value(1))
	if !ok || !args.areTexts(0, 2) {
		return nil, nil
	}
	source, ok := globAsRegexp(glob, separators)
	if !ok {
		return nil, nil
	}
	p := patternFor(source)
	if p.compiled == nil {
		return nil, &limitError{"the pattern is too large", patternLimit}
	}
	return p.matchTerm(text, args)
}

// globSize counts the separators once for each wildcard, and nested groups by the square of their number.
func globSize(args arguments) float64 {
	glob := args.text(0)
	wildcards, groups := float64(strings.Count(glob, "*")+strings.Count(glob, "?")), float64(strings.Count(glob, "{"))
	return float64(len(glob)) + wildcards*length(args.value(1)) + groups*groups
}

func isQuickGlob(glob, text string, delimiters ast.Value) bool {
	const quick = maxSteps / 1000
	return backtrackingSteps(glob, text)*max(1, length(delimiters)) <= quick
}

// backtrackingSteps is an upper bound on the work of OPA's matcher.
func backtrackingSteps(glob, text string) float64 {
	const bytesScannedPerStep = 32
	tries, alternatives := 1.0, 1.0
	for i := 0; i < len(glob) && tries <= maxSteps; i++ {
		rest := glob[i+1:]
		switch {
		case glob[i] == '{' || glob[i] == '}':
			alternatives = 1
		case glob[i] == ',':
			tries, alternatives = tries/alternatives*(alternatives+1), alternatives+1
		case glob[i] == '*' && rest != "" && rest[0] != '*':
			// A star tries each place where the literal text after it occurs. Count misses those that overlap.
			if end := strings.IndexAny(rest, `*?[]{},\`); end >= 0 {
				rest = rest[:end]
			}
			tries *= 1 + float64(strings.Count(text, rest))*float64(max(1, len(rest)))
		}
	}
	if tries == 1 {
		return 0
	}
	return tries * float64(len(glob)+len(text)/bytesScannedPerStep)
}

func globSeparators(v ast.Value) ([]rune, bool) {
	switch v := v.(type) {
	case ast.Null:
		return nil, true
	case *ast.Array:
		if v.Len() == 0 {
			return []rune{'.'}, true
		}
		separators, err := builtins.RuneSliceOperand(v, 2)
		return separators, err == nil
	}
	return nil, false
}

// globAsRegexp returns false for a malformed glob.
func globAsRegexp(glob string, separators []rune) (string, bool) {
	if callPlain(ast.GlobMatch, ast.StringTerm(glob), ast.InternedNullTerm, ast.InternedEmptyString) == nil {
		return "", false
	}
	one := "."
	if len(separators) > 0 {
		one = "[^" + classMembers(separators...) + "]"
	}
	var source strings.Builder
	depth := 0
	for rest := []rune(glob); len(rest) > 0; {
		r := rest[0]
		rest = rest[1:]
		var part string
		switch {
		case r == '*' && len(rest) > 0 && rest[0] == '*':
			part, rest = ".*", rest[1:]
		case r == '*':
			part = one + "*"
		case r == '?':
			part = one
		case r == '[':
			part, rest = globClass(rest)
		case r == '{':
			part, depth = "(?:", depth+1
		case r == ',' && depth > 0:
			part = "|"
		case r == '}' && depth > 0:
			part, depth = ")", depth-1
		case r == '\\' && len(rest) > 0:
			part, rest = regexp.QuoteMeta(string(rest[0])), rest[1:]
		default:
			part = regexp.QuoteMeta(string(r))
		}
		source.WriteString(part)
	}
	return "(?s)^" + source.String() + "$", true
}

// globClass translates what follows a [ in a valid glob: an optional !, then one range or a list of characters.
func globClass(glob []rune) (class string, rest []rune) {
	class = "["
	if glob[0] == '!' {
		class, glob = "[^", glob[1:]
	}
	if len(glob) > 3 && glob[1] == '-' {
		return class + classMembers(glob[0]) + "-" + classMembers(glob[2]) + "]", glob[4:]
	}
	var members []rune
	for ; glob[0] != ']'; glob = glob[1:] {
		if glob[0] == '\\' {
			glob = glob[1:]
		}
		members = append(members, glob[0])
	}
	return class + classMembers(members...) + "]", glob[1:]
}

func classMembers(members ...rune) string {
	var text strings.Builder
	for _, r := range members {
		if r < utf8.RuneSelf {
			fmt.Fprintf(&text, `\x%02x`, r)
		} else {
			text.WriteRune(r)
		}
	}
	return text.String()
}
