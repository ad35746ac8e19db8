package claudecode

import (
	"bytes"
	"errors"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// object is a JSON object that keeps its members' order, and the text of their values.
type object []member

type member struct {
	name  string
	value jsontext.Value
}

func absent(text jsontext.Value) bool { return text == nil || text.Kind() == 'n' }

func parseObject(text jsontext.Value) (object, error) {
	if absent(text) {
		return nil, nil
	}
	decoder := jsontext.NewDecoder(bytes.NewReader(text))
	if start, err := decoder.ReadToken(); err != nil || start.Kind() != '{' {
		return nil, errors.New("must be a JSON object, in braces")
	}
	var o object
	for decoder.PeekKind() != '}' {
		var m member
		err := errors.Join(json.UnmarshalDecode(decoder, &m.name), json.UnmarshalDecode(decoder, &m.value))
		if err != nil {
			return nil, err
		}
		o = append(o, m)
	}
	return o, nil
}

func (o object) index(name string) int {
	return slices.IndexFunc(o, func(m member) bool { return m.name == name })
}

func (o object) get(name string) jsontext.Value {
	if i := o.index(name); i >= 0 {
		return o[i].value
	}
	return nil
}

func (o object) with(name string, value jsontext.Value) object {
	if i := o.index(name); i >= 0 {
		return slices.Replace(slices.Clone(o), i, i+1, member{name, value})
	}
	return append(slices.Clip(o), member{name, value})
}

func (o object) encode() jsontext.Value {
	members := make([]jsontext.Value, len(o))
	for i, m := range o {
		name, _ := jsontext.AppendQuote(nil, m.name) // it was valid when read
		members[i] = slices.Concat(name, []byte{':'}, m.value)
	}
	return enclose('{', members, '}')
}

func parseList(text jsontext.Value) (items []jsontext.Value, _ error) {
	if !absent(text) && json.Unmarshal(text, &items) != nil {
		return nil, errors.New("must be a JSON list, in brackets")
	}
	return items, nil
}

func encodeList(items []jsontext.Value) jsontext.Value { return enclose('[', items, ']') }

func enclose(start byte, items []jsontext.Value, end byte) jsontext.Value {
	text := jsontext.Value{start}
	for i, item := range items {
		if i > 0 {
			text = append(text, ',')
		}
		text = append(text, item...)
	}
	return append(text, end)
}
