package vm

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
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

func constantRegexp(pattern, subject operand) fastPath {
	source, ok := pattern.value.(string)
	compiled, err := regexp.Compile(source)
	if !ok || err != nil {
		return nil
	}
	// A reader cannot skip ahead to a literal prefix, so a pattern that has one is faster without.
	prefix, _ := compiled.LiteralPrefix()
	return func(m *machine) (any, bool) {
		text, ok := subject.get(m).(string)
		if len(text) > longText && prefix == "" {
			return compiled.MatchReader(&meteredText{m, strings.NewReader(text)}), true
		}
		matches := compiled.MatchString(text)
		m.addWork(4 + len(text))
		return matches, ok
	}
}

// longText is a length at which one match could outlast the deadline.
const longText = 16 << 10

// meteredText lets the deadline stop a match that is under way.
type meteredText struct {
	m    *machine
	rest *strings.Reader
}

func (t *meteredText) ReadRune() (r rune, size int, err error) {
	t.m.addWork(1)
	return t.rest.ReadRune()
}

func concat(m *machine, separator, collection any) (any, bool) {
	between, isText := separator.(string)
	elements, isList := elementsOf(collection)
	if !isText || !isList {
		return nil, false
	}
	var joined strings.Builder
	for i, element := range elements {
		text, ok := element.(string)
		if !ok {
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
	const maxDigits = 18
	layout, isText := format.(string)
	elements, isArray := values.([]any)
	if !isText || !isArray {
		return nil, false
	}
	args := make([]any, 0, 8)
	for _, element := range elements {
		if n, ok := asInteger(element, maxDigits); ok {
			element = n
		} else if _, ok := element.(string); !ok {
			return nil, false
		}
		args = append(args, element)
	}
	text := fmt.Sprintf(layout, args...)
	m.addTextWork(text)
	return text, true
}

// template joins the parts of a $"…" string. The compiler gives each expression as the set of its values.
func template(m *machine, v any) (any, bool) {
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
