package source

import (
	"bytes"
	"errors"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/assent-pdp/assent/pdp/internal/call"
)

// ParseJSONFile is call.ParseJSON for a file that a person wrote: a problem has its line.
func ParseJSONFile(name string, text []byte, limits call.Limits) (any, Problems) {
	value, err := call.ParseJSON(string(text), limits)
	if err == nil {
		return value, nil
	}
	p := Problem{File: name, Message: err.Error()}
	if len(text) <= limits.Bytes {
		offset, advice := jsonFault(text, limits.Depth)
		p.Line = 1 + bytes.Count(text[:offset], []byte("\n"))
		p.Message += advice
	}
	return nil, Problems{p}
}

// jsonFault finds where in a text call.ParseJSON gave up, and the way out of a syntax error.
func jsonFault(text []byte, maxDepth int) (offset int64, advice string) {
	d := jsontext.NewDecoder(bytes.NewReader(text))
	for ended := false; ; ended = d.StackDepth() == 0 {
		token, err := d.ReadToken()
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			offset = min(syntax.ByteOffset, int64(len(text)))
			return offset, jsonAdvice(syntax, text[offset:])
		}
		if err == nil && token.Kind() == '0' {
			_, err = call.Number(token.String())
		}
		if err != nil || ended || d.StackDepth() > maxDepth {
			return d.InputOffset(), ""
		}
	}
}

func jsonAdvice(syntax *jsontext.SyntacticError, rest []byte) string {
	switch {
	case errors.Is(syntax, jsontext.ErrDuplicateName):
		return ": keep one"
	case len(rest) == 0:
		return ": close each quote, brace and bracket"
	case rest[0] == ',':
		return ": remove this comma"
	case rest[0] == '/' || rest[0] == '#':
		return ": JSON has no comments"
	case rest[0] == '`':
		return ": remove the ``` lines, which are Markdown"
	case !utf8.Valid(rest) || bytes.IndexByte(rest, 0) >= 0:
		return ": save the file as UTF-8"
	default:
		return `: put keys and text in straight "quotes", numbers in digits, and a comma between members`
	}
}
