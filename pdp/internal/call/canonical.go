package call

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Canonical gives a value as RFC 8785 JSON, except that numbers keep their exact value.
func Canonical(value any) string {
	return written(func(b []byte) []byte { return AppendCanonical(b, value) },
		func(b []byte) string { return string(b) })
}

var scratch = sync.Pool{New: func() any { return new([]byte) }}

// written gives what read makes of the bytes that write appends, in a buffer that is then used again.
func written(write func([]byte) []byte, read func([]byte) string) string {
	b := scratch.Get().(*[]byte)
	defer scratch.Put(b)
	*b = write((*b)[:0])
	return read(*b)
}

// AppendCanonical appends a value's canonical form to b.
func AppendCanonical(b []byte, value any) []byte {
	switch value := value.(type) {
	case nil:
		return append(b, "null"...)
	case bool:
		return strconv.AppendBool(b, value)
	case string:
		return appendString(b, value)
	case json.Number:
		return append(b, value...)
	case []any:
		return appendList(b, value, AppendCanonical)
	case Object:
		return appendObject(b, value)
	default:
		panic(fmt.Sprintf("call: %T is not a JSON value", value))
	}
}

func appendString(b []byte, text string) []byte {
	b, _ = jsontext.AppendQuote(b, text) // protobuf and ParseJSON have refused broken Unicode
	return b
}

func appendList[T any](b []byte, list []T, appendItem func([]byte, T) []byte) []byte {
	b = append(b, '[')
	for i, item := range list {
		if i > 0 {
			b = append(b, ',')
		}
		b = appendItem(b, item)
	}
	return append(b, ']')
}

func appendObject(b []byte, object Object) []byte {
	type member struct {
		key   string
		value any
	}
	members := slices.Grow(make([]member, 0, 8), len(object)) // most fit on the stack
	compare := func(a, b member) int { return strings.Compare(a.key, b.key) }
	for key, value := range object {
		members = append(members, member{key, value})
		if !isASCII(key) {
			compare = func(a, b member) int { return compareUTF16(a.key, b.key) }
		}
	}
	slices.SortFunc(members, compare)
	b = append(b, '{')
	for i, m := range members {
		if i > 0 {
			b = append(b, ',')
		}
		b = append(appendString(b, m.key), ':')
		b = AppendCanonical(b, m.value)
	}
	return append(b, '}')
}

func isASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// compareUTF16 orders keys as RFC 8785 does: by UTF-16 code units, which puts emoji before U+E000.
func compareUTF16(a, b string) int {
	for a != "" && b != "" {
		x, xSize := utf8.DecodeRuneInString(a)
		y, ySize := utf8.DecodeRuneInString(b)
		if x != y {
			return cmp.Compare(utf16Rank(x), utf16Rank(y))
		}
		a, b = a[xSize:], b[ySize:]
	}
	return cmp.Compare(len(a), len(b))
}

func utf16Rank(r rune) rune {
	if 0xE000 <= r && r <= 0xFFFF {
		return r + utf8.MaxRune
	}
	return r
}
