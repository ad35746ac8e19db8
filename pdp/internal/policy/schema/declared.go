package schema

import (
	"maps"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/assent-pdp/assent/pdp/internal/policy/source"
)

// Undeclared follows a reference through some tools' schemas. If they all lose track of it, it
// gives the path up to there and what to do about it.
func (t *Tools) Undeclared(ref ast.Ref, tools []string) (path ast.Ref, fix string) {
	if len(ref) < 2 {
		return nil, ""
	}
	part, _ := ref[1].Value.(ast.String)
	if part != "args" && part != "state" {
		return nil, ""
	}
	var possible branches
	for _, tool := range tools {
		if s := t.byName[tool].Part(string(part)); s != nil {
			possible = append(possible, s.compiled)
		}
	}
	for i := 2; i < len(ref); i++ {
		var next branches
		var known []string
		name, isName := ref[i].Value.(ast.String)
		for _, s := range possible.inPlace() {
			if s.AdditionalProperties == true ||
				isName && slices.Contains(s.Required, string(name)) && s.Properties[string(name)] == nil &&
					i == len(ref)-1 {
				return nil, ""
			}
			known = slices.AppendSeq(known, maps.Keys(s.Properties))
			if isName {
				next = append(next, membersCalled(s, string(name))...)
			} else {
				next = append(next, innerValues(s)...)
			}
		}
		if possible = slices.DeleteFunc(next, isFalse); len(possible) > 0 {
			continue
		}
		if !isName {
			return nil, ""
		}
		slices.Sort(known)
		if meant := source.Nearest(string(name), known); meant != "" {
			return withoutVariables(ref[:i+1]), "did you mean " + meant + "?"
		}
		return withoutVariables(ref[:i+1]), "add it under `properties` in data.schemas[tool]." + string(part)
	}
	return nil, ""
}

// inPlace adds the subschemas that apply to the same value.
func (b branches) inPlace() (all branches) {
	for _, s := range b {
		all = append(all, closure(s, sameValue)...)
	}
	return all
}

func membersCalled(s *jsonschema.Schema, name string) branches {
	members := branches{s.Properties[name]}
	for pattern, member := range s.PatternProperties {
		if pattern.MatchString(name) {
			members = append(members, member)
		}
	}
	if members[0] == nil && len(members) == 1 {
		return branches{asSchema(s.AdditionalProperties), s.UnevaluatedProperties}
	}
	return members
}

func isFalse(s *jsonschema.Schema) bool { return s == nil || s.Bool != nil && !*s.Bool }

// withoutVariables hides the names that the compiler made up.
func withoutVariables(ref ast.Ref) ast.Ref {
	ref = ref.Copy()
	for i, key := range ref[1:] {
		if !ast.IsScalar(key.Value) {
			ref[i+1] = ast.VarTerm("_")
		}
	}
	return ref
}

// Fields lists, in order, the properties that the schema declares at its top.
func (s *Schema) Fields() (names []string) {
	if s == nil {
		return nil
	}
	for _, branch := range closure(s.compiled, sameValue) {
		names = slices.AppendSeq(names, maps.Keys(branch.Properties))
	}
	slices.Sort(names)
	return slices.Compact(names)
}
