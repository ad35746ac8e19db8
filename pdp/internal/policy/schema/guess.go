package schema

import (
	"maps"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// A model misspells tools and keys, and sends text in place of an object. So where no schema describes
// a value, it is masked on a guess: by its name, or by standing where a holder of secrets should.

// foldName makes api_key, apiKey and API-Key one name.
func foldName(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return r
	}, strings.ToLower(name))
}

// secretNames gives the folded names of the properties that are secrets, or lists or maps of them.
func (x *secrets) secretNames(all branches) map[string]bool {
	unnamed := func(s *jsonschema.Schema) branches {
		bare := *s
		bare.Properties = nil
		return append(sameValue(s), innerValues(&bare)...)
	}
	names := map[string]bool{}
	for _, s := range all {
		for name, property := range s.Properties {
			if x.holders[property] && closure(property, unnamed).secret() {
				names[foldName(name)] = true
			}
		}
	}
	return names
}

// unknownToolSchemas accept any call, and know the name of every tool's secrets.
func unknownToolSchemas(schemas map[string]Tool) Tool {
	names := map[string]bool{}
	for _, tool := range schemas {
		for _, s := range []*Schema{tool.Args, tool.State} {
			if s != nil && s.secrets != nil {
				maps.Copy(names, s.secrets.names)
			}
		}
	}
	if len(names) == 0 {
		return Tool{}
	}
	anything := &jsonschema.Schema{Bool: new(true)}
	open := &Schema{compiled: anything, quick: newQuickCheck(true, anything), secrets: &secrets{names: names}}
	return Tool{open, open}
}

// expect reports whether any branch foresees a value of this shape. Only text and collections can hide a secret.
func (b branches) expect(value any) bool {
	shape := typesOf(value)
	return shape == otherTypes || slices.ContainsFunc(b, func(s *jsonschema.Schema) bool {
		return admits(s, value) || s.Enum != nil || s.Const != nil ||
			shape == objectType &&
				(s.Properties != nil || s.PatternProperties != nil || s.AdditionalProperties != nil ||
					s.UnevaluatedProperties != nil) ||
			shape == arrayType && (itemSchema(s, 0) != nil || s.Contains != nil || s.UnevaluatedItems != nil)
	})
}
