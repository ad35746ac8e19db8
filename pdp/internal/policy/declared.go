package policy

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/assent-pdp/assent/pdp/internal/call"
)

// Undeclared finds where a rule reads a path under args or state that no schema declares. Nothing
// checks such a value, and if its name is misspelt the rule never holds. A rule that tests
// input.tool is held to the schemas of the tools that it names.
func (p *Policy) Undeclared() (problems Problems) {
	aliases := ruleAliases(p.compiled)
	allTools := slices.Sorted(maps.Keys(p.schemas))
	for _, module := range p.compiled {
		for _, rule := range module.Rules {
			for branch := rule; branch != nil; branch = branch.Else {
				alone := *branch
				alone.Else = nil
				s := newScope(&alone, aliases)
				tools, whose := allTools, "any schema"
				if named := s.tools(); named != nil {
					tools, whose = named, "the schema of "+strings.Join(named, " or ")
				}
				for _, read := range s.reads() {
					if path, fix := p.undeclared(read.ref, tools); fix != "" {
						problems.addAt(read.at, "%v is not declared in %s, so nothing checks it: %s", path, whose, fix)
					}
				}
			}
		}
	}
	return problems.Sorted()
}

// undeclared follows a reference through some tools' schemas. If they all lose track of it, it
// gives the path up to there and what to do about it.
func (p *Policy) undeclared(ref ast.Ref, tools []string) (path ast.Ref, fix string) {
	keys := staticKeys(ref)
	if len(keys) == 0 || keys[0] != argsPart.name && keys[0] != statePart.name {
		return nil, ""
	}
	var possible branches
	for _, tool := range tools {
		s := p.schemas[tool].args
		if keys[0] == statePart.name {
			s = p.schemas[tool].state
		}
		if s != nil {
			possible = append(possible, s.compiled)
		}
	}
	for i := 2; i < len(ref); i++ {
		var next branches
		var known []string
		name, isName := ref[i].Value.(ast.String)
		for _, s := range possible.inPlace() {
			if s.AdditionalProperties == true || isName && slices.Contains(s.Required, string(name)) && s.Properties[string(name)] == nil && i == len(ref)-1 {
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
		if meant := nearest(string(name), known); meant != "" {
			return withoutVariables(ref[:i+1]), "did you mean " + meant + "?"
		}
		return withoutVariables(ref[:i+1]), "add it under `properties` in data.schemas[tool]." + keys[0]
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
			ref[i+1] = anyKey
		}
	}
	return ref
}

// refTo gives the reference to a path in input.
func refTo(path call.Path) ast.Ref {
	ref := ast.InputRootRef.Copy()
	for _, key := range path {
		if _, err := strconv.Atoi(key); err == nil {
			ref = ref.Append(anyKey)
		} else {
			ref = ref.Append(ast.StringTerm(key))
		}
	}
	return ref
}
