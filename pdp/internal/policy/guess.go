package policy

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/call"
	"github.com/assent-pdp/assent/pdp/internal/policy/vm"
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
func unknownToolSchemas(schemas map[string]toolSchemas) toolSchemas {
	names := map[string]bool{}
	for _, tool := range schemas {
		for _, s := range []*schema{tool.args, tool.state} {
			if s != nil && s.secrets != nil {
				maps.Copy(names, s.secrets.names)
			}
		}
	}
	if len(names) == 0 {
		return toolSchemas{}
	}
	anything := &jsonschema.Schema{Bool: new(true)}
	open := &schema{compiled: anything, quick: newQuickCheck(true, anything), secrets: &secrets{names: names}}
	return toolSchemas{open, open}
}

// expect reports whether any branch foresees a value of this shape. Only text and collections can hide a secret.
func (b branches) expect(value any) bool {
	shape := typesOf(value)
	return shape == otherTypes || slices.ContainsFunc(b, func(s *jsonschema.Schema) bool {
		return admits(s, value) || s.Enum != nil || s.Const != nil ||
			shape == objectType && (s.Properties != nil || s.PatternProperties != nil || s.AdditionalProperties != nil || s.UnevaluatedProperties != nil) ||
			shape == arrayType && (itemSchema(s, 0) != nil || s.Contains != nil || s.UnevaluatedItems != nil)
	})
}

// checkGuesses keeps a guess from hiding a value that matters: the rules must answer the same when they
// see it, and it must not be offered for editing.
func (p *Policy) checkGuesses(sent, masked *call.Call, now time.Time, results []vm.Result, editable []*assentv1.Editable) *assentv1.Reason {
	const cause = "a value that no schema describes was hidden, as it looks like a secret, but the policy depends on it: declare it in this tool's schema"
	for _, field := range editable {
		path, _ := call.ParsePath(field.GetField())
		if value, _ := path.In(call.Object{argsPart.name: masked.Args}); call.HoldsMask(value) {
			return policyError(cause)
		}
	}
	seen, _, _ := p.schemasOf(sent.Tool).check(sent, masker{key: p.options.SecretKey, recorded: sent.Recorded})
	in := inputOf(seen)
	defer in.release()
	if other, err := p.run(p.decision, in, now, nil); err != nil || !reflect.DeepEqual(results, other) {
		return policyError(cause)
	}
	return nil
}
