package schema

import (
	"cmp"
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

// otherTools gives the schemas of a tool that has no entry: the catch-all's, or else ones that accept any call. Either
// way they know the name of every tool's secrets, since the tool's name may be misspelt.
func otherTools(schemas map[string]Tool) Tool {
	names := map[string]bool{}
	for _, tool := range schemas {
		for _, s := range []*Schema{tool.Args, tool.State} {
			if s != nil && s.secrets != nil {
				maps.Copy(names, s.secrets.names)
			}
		}
	}
	guessing := func(s *Schema) *Schema {
		if s == nil {
			s = anything()
		}
		if len(names) == 0 {
			return s
		}
		copied := *s
		copied.secrets = new(*cmp.Or(s.secrets, &secrets{}))
		copied.secrets.names = names
		return &copied
	}
	catchAll, has := schemas[CatchAll]
	return Tool{Args: guessing(catchAll.Args), State: guessing(catchAll.State), Unchecked: !has, catchAll: has}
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
