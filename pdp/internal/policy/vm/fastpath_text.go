package vm

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gobwas/glob"
)

func onText(f func(string) string) unary {
	return func(m *machine, v any) (any, bool) {
		text, ok := v.(string)
		m.addTextWork(text)
		if changed := f(text); changed != text {
			return changed, true
		}
		return v, ok
	}
}

func onTexts(f func(a, b string) bool) binary {
	return func(m *machine, a, b any) (any, bool) {
		x, xOK := a.(string)
		y, yOK := b.(string)
		m.addTextWork(x)
		return f(x, y), xOK && yOK
	}
}

// shortPattern is the length of a pattern that is far within its limits, whatever it holds.
const shortPattern = 128

func regexMatch(source, subject operand) fastPath {
	var constant *pattern
	if text, ok := source.value.(string); ok {
		constant = newPattern(text)
	}
	return func(m *machine) (any, bool) {
		p := constant
		if p == nil {
			text, ok := source.get(m).(string)
			if !ok || sourceSize(text) > shortPattern {
				return nil, false
			}
			p = patternFor(text)
		}
		text, ok := subject.get(m).(string)
		if !ok || p.compiled == nil {
			return nil, false
		}
		m.addWork(4 + len(text) + int(p.size))
		return p.matches(text, arguments{cancel: m}), true
	}
}

// globMatch uses the same matcher as OPA, where that is sure to be quick. It keeps the first patterns that it compiles.
func (c *compiler) globMatch(source, delimiters, subject operand) fastPath {
	const fewDelimiters, keptPatterns = 8, 256
	count, _ := size(delimiters.value)
	if !delimiters.isConstant() || count > fewDelimiters {
		return nil
	}
	delimitersValue := c.scratch.toAST(delimiters.value)
	separators, ok := globSeparators(delimitersValue)
	if !ok {
		return nil
	}
	var kept sync.Map
	var compilations atomic.Int64
	return func(m *machine) (any, bool) {
		key := source.get(m)
		pattern, patternOK := key.(string)
		text, textOK := subject.get(m).(string)
		if !patternOK || !textOK || len(pattern) > shortPattern || !isQuickGlob(pattern, text, delimitersValue) {
			return nil, false
		}
		m.addWork(16 + len(text))
		if compiled, ok := kept.Load(key); ok {
			return compiled.(*glob.Pattern).Match(text), true
		}
		if compilations.Add(1) > keptPatterns {
			return nil, false
		}
		pattern = strings.Clone(pattern) // It may be part of a much larger call.
		compiled, err := glob.Compile(pattern, separators...)
		if err != nil {
			return nil, false
		}
		kept.Store(pattern, compiled)
		return compiled.Match(text), true
	}
}

// maxFastText is the longest text that a fast path builds. A longer one is left to the built-in and its limits.
const maxFastText = maxTextBytes / 4

func concat(m *machine, separator, collection any) (any, bool) {
	between, isText := separator.(string)
	elements, isList := elementsOf(collection)
	if !isText || !isList {
		return nil, false
	}
	var joined strings.Builder
	for i, element := range elements {
		text, ok := element.(string)
		if !ok || joined.Len()+len(between)+len(text) > maxFastText {
			return nil, false
		}
		if i > 0 {
			joined.WriteString(between)
		}
		joined.WriteString(text)
		m.addWork(1 + (len(between)+len(text))/bytesPerWork)
	}
	return joined.String(), true
}

func sprintf(m *machine, format, values any) (any, bool) {
	layout, isText := format.(string)
	elements, isArray := values.([]any)
	if !isText || !isArray {
		return nil, false
	}
	summary := scanFormat(layout)
	args := make([]any, 0, 8)
	total, longest := 0, 0
	for _, element := range elements {
		var size int
		switch v := element.(type) {
		case string:
			size = len(v)
		case json.Number:
			value, err := summary.numberValue(string(v))
			if err != nil {
				return nil, false
			}
			element, size = value, int(min(writtenDigits(string(v)), maxFastText))
		default:
			return nil, false
		}
		args, total, longest = append(args, element), total+size+writtenOverhead, max(longest, size+writtenOverhead)
	}
	if summary.outputSize(float64(total), float64(longest)) > maxFastText {
		return nil, false
	}
	text := fmt.Sprintf(layout, args...)
	m.addTextWork(text)
	return text, true
}

// templateString joins the parts of a $"…" string. The compiler gives each expression as the set of its values.
func templateString(m *machine, v any) (any, bool) {
	parts, ok := v.([]any)
	joined := make([]byte, 0, 128)
	for _, part := range parts {
		if values, ok := part.(*set); ok && len(values.members) == 1 {
			part = values.members[0]
		}
		switch part := part.(type) {
		case string:
			joined = append(joined, part...)
		case json.Number:
			joined = append(joined, astNumber(part)...)
		default:
			return nil, false
		}
		if len(joined) > maxFastText {
			return nil, false
		}
	}
	text := string(joined)
	m.addTextWork(text)
	return text, ok
}

func split(m *machine, a, b any) (any, bool) {
	text, textOK := a.(string)
	separator, separatorOK := b.(string)
	if !textOK || !separatorOK || separator == "" {
		return nil, false
	}
	m.addTextWork(text)
	parts := make([]any, 0, strings.Count(text, separator)+1)
	for part := range strings.SplitSeq(text, separator) {
		m.addWork(1)
		parts = append(parts, part)
	}
	return parts, true
}
