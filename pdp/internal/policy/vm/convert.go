package vm

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
)

// term converts an argument of one of OPA's built-ins. It keeps the last few large ones, so that a loop which passes
// the same collection again and again converts it once.
func (m *machine) term(v any) *ast.Term {
	const large, kept = 8, 64
	id, _ := identify(v)
	if id.size < large {
		return ast.NewTerm(m.toAST(v))
	}
	term, ok := m.converted[id]
	if !ok {
		if len(m.converted) == kept {
			clear(m.converted)
		}
		term = ast.NewTerm(m.toAST(v))
		m.converted[id] = term
	}
	return term
}

func (m *machine) toAST(v any) ast.Value {
	const longText = 4096
	m.addWork(4)
	switch v := v.(type) {
	case nil:
		return ast.NullValue
	case bool:
		return ast.Boolean(v)
	case json.Number:
		return astNumber(v)
	case string:
		if len(v) > longText {
			// An array hashes all its elements in one go. Hashing this one first lets the timer see that cost in time.
			ast.String(v).Hash()
			m.addTextWork(v)
		}
		return ast.String(v)
	case []any:
		return ast.NewArray(m.toTerms(v)...)
	case *set:
		converted := ast.NewSetWithCapacity(len(v.members))
		for i, member := range m.toTerms(v.members) {
			m.addWork(i / 16) // Numbers with the same whole part have the same hash, so this may be a linear search.
			converted.Add(member)
		}
		return converted
	case map[string]any:
		converted := ast.NewObjectWithCapacity(len(v))
		for key, value := range v {
			converted.Insert(ast.StringTerm(key), ast.NewTerm(m.toAST(value)))
		}
		return converted
	case *object:
		converted := ast.NewObjectWithCapacity(len(v.keys))
		for i, key := range v.keys {
			converted.Insert(ast.NewTerm(m.toAST(key)), ast.NewTerm(m.toAST(v.values[i])))
		}
		return converted
	}
	panic(unsupported("a %T is not a plain JSON value", v))
}

func (m *machine) toTerms(values []any) []*ast.Term {
	terms, pointers := make([]ast.Term, len(values)), make([]*ast.Term, len(values))
	for i, v := range values {
		terms[i].Value = m.toAST(v)
		pointers[i] = &terms[i]
	}
	return pointers
}

func (m *machine) fromAST(v ast.Value) any {
	m.addWork(2)
	switch v := v.(type) {
	case ast.Null:
		return nil
	case ast.Boolean:
		return bool(v)
	case ast.Number:
		return json.Number(v)
	case ast.String:
		return string(v)
	case *ast.Array:
		elements := make([]any, v.Len())
		for i := range elements {
			elements[i] = m.fromAST(v.Elem(i).Value)
		}
		return elements
	case ast.Set:
		members := make([]any, v.Len())
		for i, member := range v.Slice() {
			members[i] = m.fromAST(member.Value)
		}
		return &set{m.sortedSet(members)}
	case ast.Object:
		var b objectBuilder
		v.Foreach(func(key, value *ast.Term) { b.insert(m, m.fromAST(key.Value), m.fromAST(value.Value)) })
		return b.finish(m)
	}
	panic(unsupported("a built-in gave a %s", ast.ValueName(v)))
}

// toJSON makes v a plain JSON value. It copies only the collections that change.
func (m *machine) toJSON(v any) (plain any, changed bool) {
	m.addWork(1)
	switch c := v.(type) {
	case []any:
		if elements, changed := m.elementsToJSON(c); changed {
			return elements, true
		}
	case *set:
		if len(c.members) == 0 {
			return emptyArray, true
		}
		members, _ := m.elementsToJSON(c.members)
		return slices.Clip(members), true
	case map[string]any:
		var copied map[string]any
		for key, value := range c {
			if plain, changed := m.toJSON(value); changed {
				if copied == nil {
					copied = maps.Clone(c)
				}
				copied[key] = plain
			}
		}
		if copied != nil {
			return copied, true
		}
	case *object:
		plain, err := ast.JSONWithOpt(m.toAST(c), ast.JSONOpt{SortSets: true})
		if err != nil {
			panic(abort{err})
		}
		return plain, true
	case json.Number:
		astNumber(c)
	default:
		kindOf(v)
	}
	return v, false
}

func (m *machine) elementsToJSON(elements []any) (_ []any, copied bool) {
	for i, element := range elements {
		if plain, changed := m.toJSON(element); changed {
			if !copied {
				elements, copied = slices.Clone(elements), true
			}
			elements[i] = plain
		}
	}
	return elements, copied
}
