package analysis

import (
	"cmp"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/assent-pdp/assent/pdp/internal/call"
)

var (
	anyKey  = ast.VarTerm("_")
	toolRef = ast.MustParseRef("input.tool")
)

// read is a place where a rule looks into input.
type read struct {
	ref ast.Ref
	at  *ast.Location
}

// scope knows which names in one compiled rule stand for a part of input.
type scope struct {
	rule    *ast.Rule
	aliases map[string]ast.Ref // by a variable's name or a rule's path
	outer   map[string]ast.Ref
}

// ruleAliases finds the rules that only name a part of input, as `spec := input.state.spec` does.
func ruleAliases(modules map[string]*ast.Module) map[string]ast.Ref {
	definitions := map[string][]*ast.Rule{}
	for _, module := range modules {
		for _, rule := range module.Rules {
			if rule.Head.Value != nil && len(rule.Head.Args) == 0 && !rule.Default {
				path := pathOf(rule).String()
				definitions[path] = append(definitions[path], rule)
			}
		}
	}
	aliases := map[string]ast.Ref{}
	for known := -1; known < len(aliases); {
		known = len(aliases)
		for path, rules := range definitions {
			if len(rules) > 1 || rules[0].Else != nil {
				continue
			}
			if ref := newScope(rules[0], aliases).resolve(rules[0].Head.Value); ref != nil {
				aliases[path] = ref
			}
		}
	}
	return aliases
}

func newScope(rule *ast.Rule, outer map[string]ast.Ref) *scope {
	s := &scope{rule: rule, aliases: map[string]ast.Ref{}, outer: outer}
	bind := func(name *ast.Term, ref ast.Ref) {
		if _, isVar := name.Value.(ast.Var); isVar && ref != nil && s.resolve(name) == nil {
			s.aliases[name.String()] = ref
		}
	}
	// The compiler has put each expression after those that it needs.
	ast.WalkExprs(rule, func(expr *ast.Expr) bool {
		every, isEvery := expr.Terms.(*ast.Every)
		switch {
		case expr.Negated:
		case expr.IsEquality():
			bind(expr.Operand(0), s.resolve(expr.Operand(1)))
			bind(expr.Operand(1), s.resolve(expr.Operand(0)))
		case isEvery && s.resolve(every.Domain) != nil:
			bind(every.Value, s.resolve(every.Domain).Append(anyKey))
		case len(expr.Operands()) == 4:
			bind(expr.Operand(3), s.got(expr))
		}
		return false
	})
	return s
}

// resolve gives the part of input that a term stands for, or nil.
func (s *scope) resolve(term *ast.Term) ast.Ref {
	var ref ast.Ref
	switch value := term.Value.(type) {
	case ast.Var:
		ref = ast.Ref{term}
	case ast.Ref:
		ref = value
	default:
		return nil
	}
	if ref.HasPrefix(ast.InputRootRef) {
		return ref
	}
	for i := range ref {
		for _, aliases := range []map[string]ast.Ref{s.aliases, s.outer} {
			if alias := aliases[ref[:i+1].String()]; alias != nil {
				return alias.Concat(ref[i+1:])
			}
		}
	}
	return nil
}

// got gives the part of input that a call of object.get reads, or nil.
func (s *scope) got(expr *ast.Expr) ast.Ref {
	if !expr.IsCall() || !expr.Operator().Equal(ast.ObjectGet.Ref()) {
		return nil
	}
	ref := s.resolve(expr.Operand(0))
	switch keys := expr.Operand(1).Value.(type) {
	case ast.String:
		if ref != nil {
			return ref.Append(expr.Operand(1))
		}
	case *ast.Array:
		if ref != nil {
			keys.Foreach(func(key *ast.Term) { ref = ref.Append(key) })
			return ref
		}
	}
	return nil
}

func (s *scope) reads() (reads []read) {
	add := func(ref ast.Ref, at *ast.Location) {
		if ref != nil {
			reads = append(reads, read{ref, cmp.Or(at, s.rule.Location)})
		}
	}
	ast.WalkTerms(s.rule, func(term *ast.Term) bool {
		// What a name stands for is judged where the name is given, and not again at each use.
		if _, isRef := term.Value.(ast.Ref); isRef {
			add(s.resolve(term), term.Location)
		}
		return false
	})
	ast.WalkExprs(s.rule, func(expr *ast.Expr) bool {
		add(s.got(expr), expr.Location)
		return false
	})
	if name := contractName(s.rule); name == Preconditions || name == Editable {
		add(namedPath(s.rule.Head.Key), nil)
	}
	return reads
}

// namedPath gives the path that an entry of preconditions or editable spells out, or nil.
func namedPath(entry *ast.Term) ast.Ref {
	switch value := entry.Value.(type) {
	case ast.String:
		if path, err := call.ParsePath(string(value)); err == nil {
			return refTo(path)
		}
	case *ast.Array:
		ref := ast.InputRootRef
		value.Foreach(func(key *ast.Term) { ref = ref.Append(key) })
		return ref
	case ast.Object:
		if path := cmp.Or(value.Get(ast.StringTerm("path")), value.Get(ast.StringTerm("field"))); path != nil {
			return namedPath(path)
		}
	}
	return nil
}

// tools gives the tools that the rule's conditions limit it to, or nil.
func (s *scope) tools() (names []string) {
	isTool := func(term *ast.Term) bool { return s.resolve(term).Equal(toolRef) }
	for _, expr := range s.rule.Body {
		if expr.Negated || len(expr.Operands()) != 2 {
			continue
		}
		tool, choices := expr.Operand(0), expr.Operand(1)
		isEqual := expr.IsEquality() || expr.Operator().Equal(ast.Equal.Ref())
		if isEqual && isTool(choices) {
			tool, choices = choices, tool
		}
		if (isEqual || expr.Operator().Equal(ast.Member.Ref())) && isTool(tool) && ast.IsConstant(choices.Value) {
			ast.WalkTerms(choices, func(choice *ast.Term) bool {
				if name, ok := choice.Value.(ast.String); ok {
					names = append(names, string(name))
				}
				return false
			})
			slices.Sort(names)
			return names
		}
	}
	return nil
}
