package vm

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

// constantGlob matches a pattern with several stars in linear time. OPA's matcher backtracks, and for *a*a*b* takes
// time and memory in the square of the text's length. Short texts and simpler patterns are faster there.
func constantGlob(pattern, delimiters, subject operand) fastPath {
	const manyStars, shortText = 3, 256
	source, _ := pattern.value.(string)
	if !delimiters.isConstant() || strings.Count(strings.ReplaceAll(source, "**", "*"), "*") < manyStars {
		return nil
	}
	compiled := globAsRegexp(source, delimiters.value)
	if compiled == nil {
		return nil
	}
	return func(m *machine) (any, bool) {
		text, _ := subject.get(m).(string)
		if len(text) <= shortText || !utf8.ValidString(text) {
			return nil, false
		}
		return compiled.MatchReader(&meteredText{m, strings.NewReader(text)}), true
	}
}

// globAsRegexp translates plain text, ?, * and **. It returns nil for any other syntax, and for bad delimiters.
func globAsRegexp(pattern string, delimiters any) *regexp.Regexp {
	list, isList := delimiters.([]any)
	if !isList && delimiters != nil || strings.ContainsAny(pattern, `[]{}\`) || strings.Contains(pattern, "***") {
		return nil
	}
	if isList && len(list) == 0 {
		list = []any{"."}
	}
	var excluded strings.Builder
	for _, delimiter := range list {
		text, _ := delimiter.(string)
		if len(text) != 1 || text[0] >= utf8.RuneSelf {
			return nil
		}
		fmt.Fprintf(&excluded, `\x%02x`, text[0])
	}
	one := "."
	if isList {
		one = "[^" + excluded.String() + "]"
	}
	wildcards := strings.NewReplacer(`\*\*`, ".*", `\*`, one+"*", `\?`, one)
	compiled, _ := regexp.Compile("(?s)^" + wildcards.Replace(regexp.QuoteMeta(pattern)) + "$")
	return compiled
}
