package call

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Path leads to a value, such as {"args", "items", "0"}. An array's index is a key in decimal.
type Path []string

// String gives the path as "args.items.0". A key that could be misread is quoted, in ASCII:
// state.annotations["example.com/freeze"].
func (p Path) String() string {
	if len(p) > 0 && !slices.ContainsFunc(p, needsQuotes) {
		return strings.Join(p, ".")
	}
	var b []byte
	for i, key := range p {
		switch {
		case needsQuotes(key):
			b = append(strconv.AppendQuoteToASCII(append(b, '['), key), ']')
		case i > 0:
			b = append(append(b, '.'), key...)
		default:
			b = append(b, key...)
		}
	}
	return string(b)
}

// Short is String for showing a path that a call chose, which could be as long as the call: long keys
// are cut, and a deep path loses its middle.
func (p Path) Short() string {
	const maxKeys, maxKeyBytes = 12, 80
	short := slices.Clone(p)
	if len(p) > maxKeys {
		short = slices.Replace(short, maxKeys/2, len(p)-maxKeys/2, "...")
	}
	for i, key := range short {
		if len(key) > maxKeyBytes {
			short[i] = strings.ToValidUTF8(key[:maxKeyBytes], "") + "..."
		}
	}
	return short.String()
}

func needsQuotes(key string) bool {
	return key == "" || strings.ContainsFunc(key, func(r rune) bool {
		return r != '_' && r != '-' && (r < '0' || r > '9') && (r < 'A' || r > 'Z') && (r < 'a' || r > 'z')
	})
}

// ParsePath reads what String writes, and also keys with other characters between the dots.
func ParsePath(text string) (Path, error) {
	path := make(Path, 0, strings.Count(text, ".")+1)
	for rest := text; rest != "" || len(path) == 0; {
		key, after, ok := cutKey(rest, len(path) == 0)
		if !ok {
			return nil, fmt.Errorf(`%s is not a path: write it like state.a.b or state.a["b.c"]`, quote(text))
		}
		path, rest = append(path, key), after
	}
	return path, nil
}

func cutKey(text string, first bool) (key, rest string, ok bool) {
	if inside, bracketed := strings.CutPrefix(text, "["); bracketed {
		quoted, _ := strconv.QuotedPrefix(inside) // empty on failure, which Unquote refuses
		key, err := strconv.Unquote(quoted)
		rest, closed := strings.CutPrefix(inside[len(quoted):], "]")
		return key, rest, err == nil && closed
	}
	text, dotted := strings.CutPrefix(text, ".")
	end := strings.IndexAny(text, ".[")
	if end < 0 {
		end = len(text)
	}
	return text[:end], text[end:], end > 0 && dotted != first
}

// Covers reports whether other is this path or lies under it.
func (p Path) Covers(other Path) bool {
	return len(p) <= len(other) && slices.Equal(p, other[:len(p)])
}

// In finds the value at this path under root.
func (p Path) In(root any) (value any, present bool) {
	value = root
	for _, key := range p {
		switch parent := value.(type) {
		case Object:
			value, present = parent[key]
			if !present {
				return nil, false
			}
		case []any:
			i, err := strconv.Atoi(key)
			if err != nil || i < 0 || i >= len(parent) {
				return nil, false
			}
			value = parent[i]
		default:
			return nil, false
		}
	}
	return value, true
}
