package call

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

var decoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}

// ParseJSON reads one JSON value exactly. It refuses duplicate keys and broken Unicode, which
// parsers read in different ways.
func ParseJSON(text string, limits Limits) (any, error) { return newReading(limits).json(text) }

func (r *reading) json(text string) (any, error) {
	if !r.take(len(text)) {
		return nil, r.tooLarge()
	}
	d := decoders.Get().(*jsontext.Decoder)
	defer decoders.Put(d)
	d.Reset(strings.NewReader(text))

	value, err := parser{d, r}.value()
	if err != nil {
		return nil, explain(err)
	}
	end := d.InputOffset()
	if _, err := d.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("more text follows the JSON value, after byte %d", end)
	}
	return value, nil
}

type parser struct {
	*jsontext.Decoder
	*reading
}

func (d parser) value() (any, error) {
	token, err := d.ReadToken()
	if err != nil {
		return nil, err
	}
	if d.StackDepth() > d.limits.Depth {
		return nil, fmt.Errorf("nested deeper than the limit of %d levels", d.limits.Depth)
	}
	switch token.Kind() {
	case '{':
		return d.object()
	case '[':
		return d.array()
	case '"':
		text := token.String()
		if d.sent && isMask(text) {
			return nil, fmt.Errorf("at %s: %w", quote(string(d.StackPointer())), errMask)
		}
		return text, nil
	case '0':
		text := token.String()
		number, err := Number(text)
		if err != nil {
			return nil, fmt.Errorf("at %s: %w", quote(string(d.StackPointer())), err)
		}
		if !d.take(max(len(number)-len(text), 0)) { // 1e20 grows when it is written out
			return nil, fmt.Errorf("with its numbers written out, %w", d.tooLarge())
		}
		return number, nil
	case 'n':
		return nil, nil
	default:
		return token.Bool(), nil
	}
}

func (d parser) object() (any, error) {
	object := Object{}
	for d.PeekKind() != '}' {
		token, err := d.ReadToken()
		if err != nil {
			return nil, err
		}
		key := token.String()
		if object[key], err = d.value(); err != nil {
			return nil, err
		}
	}
	_, err := d.ReadToken()
	return object, err
}

func (d parser) array() (any, error) {
	array := []any{}
	for d.PeekKind() != ']' {
		item, err := d.value()
		if err != nil {
			return nil, err
		}
		array = append(array, item)
	}
	_, err := d.ReadToken()
	return array, err
}

// explain words a syntax error without quoting the text, which may hold a secret.
func explain(err error) error {
	var syntax *jsontext.SyntacticError
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the JSON is cut short")
	case !errors.As(err, &syntax):
		return err
	case errors.Is(err, jsontext.ErrDuplicateName):
		return fmt.Errorf("duplicate key %s", quote(string(syntax.JSONPointer)))
	default:
		return fmt.Errorf("not JSON at byte %d: %w", syntax.ByteOffset, syntax.Err)
	}
}

// quote shows a key in a message, which must stay short enough for a gRPC header.
func quote(key string) string {
	return fmt.Sprintf("%+.200q", key)
}
