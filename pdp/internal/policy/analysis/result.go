package analysis

import (
	"slices"
	"strconv"

	"github.com/open-policy-agent/opa/v1/ast"
)

// UndefinedResult is the text of the location at which a guard fails.
const UndefinedResult = "the rule's conditions hold, but its result is undefined"

// guardPrefix starts the names of a guard's own variables.
const guardPrefix = "__head"

// guardHeads gives modules in which a rule whose conditions hold and whose result is undefined is an
// error. In plain Rego it vanishes, and the deny with it. This covers the rules of the contract, and
// those whose values they pass on.
func guardHeads(parsed map[string]*ast.Module) map[string]*ast.Module {
	modules := make(map[string]*ast.Module, len(parsed))
	var queue []*ast.Rule
	for name, module := range parsed {
		modules[name] = module.Copy()
		for _, rule := range modules[name].Rules {
			if contractName(rule) != "" {
				queue = append(queue, rule)
			}
		}
	}
	// No rule changes until all have been read, since how one is read depends on others.
	n, seen := newNames(modules), map[*ast.Rule]bool{}
	var flows []*flow
	for i := 0; i < len(queue); i++ {
		rule, name := queue[i], contractName(queue[i])
		if seen[rule] || rule.Default {
			continue
		}
		seen[rule] = true
		for branch := rule; branch != nil; branch = branch.Else {
			f := n.flowOf(branch)
			untested := f.findBuilders()
			if name == "" && f.mayHaveNoValue() {
				break
			}
			if flows = append(flows, f); name != Allow && name != Tools {
				queue = append(queue, f.sources(untested)...)
			}
		}
	}
	for _, f := range flows {
		f.guard()
	}
	return modules
}

// mayHaveNoValue reports whether a helper rule is written to be undefined at times: it has a fallback,
// or only names a value that may be absent.
func (f *flow) mayHaveNoValue() bool {
	definitions := f.rules[pathOf(f.rule).GroundPrefix().String()]
	if slices.ContainsFunc(definitions, func(rule *ast.Rule) bool { return rule.Default || rule.Else != nil }) {
		return true
	}
	result := *resultOf(f.rule)
	if ref := asRef(result); ref == nil || len(ref) == 1 && f.resolve(ref) == nil {
		return false
	}
	return f.rule.Head.RuleKind() != ast.MultiValue || !f.promises(result)
}

// guard rewrites the rule. A line such as `msg := sprintf(…)` is the head in all but place, so it
// moves behind the conditions.
func (f *flow) guard() {
	g := guard{at: f.rule.Location, locals: f.locals.Copy()}
	for i, b := range f.bindings {
		if g.locals.Add(b.name); !b.buildsAlone {
			g.body = append(g.body, f.rule.Body[i])
		}
	}
	for i, b := range f.bindings {
		if b.buildsAlone {
			g.add(ast.NewExpr([]*ast.Term{f.rule.Body[i].OperatorTerm(), ast.NewTerm(b.name), g.defined(b.value)}))
		}
	}
	result := resultOf(f.rule)
	*result = g.defined(*result)
	f.rule.Body = ast.NewBody(g.body...)
}

func declaredIn(body ast.Body) ast.VarSet {
	declared := ast.NewVarSet()
	for _, expr := range body {
		if expr.IsAssignment() {
			declared.Update(expr.Operand(0).Vars())
		} else if some, ok := expr.Terms.(*ast.SomeDecl); ok {
			symbols := some.Symbols
			if in, ok := symbols[0].Value.(ast.Call); ok {
				symbols = in[1 : len(in)-1]
			}
			for _, symbol := range symbols {
				declared.Update(symbol.Vars())
			}
		}
	}
	return declared
}

// guard builds the new body of one rule.
type guard struct {
	at     *ast.Location
	locals ast.VarSet
	body   []*ast.Expr
	vars   int
}

// defined gives a term with the value of term, after adding to the body:
//
//	here := true
//	values := [term | here]
//	_ := [true | count(values) == 0; to_number("undefined")]   # a strict error, if there is no value
//	value := values[_]
//
// Each comprehension needs a variable from outside it. Otherwise the interpreter would index it, by
// running it for values that the body has not chosen.
func (g *guard) defined(term *ast.Term) *ast.Term {
	g.hoistIteration(term)
	if !g.mayBeUndefined(term) {
		return term
	}
	here, values, value := g.newVar(), g.newVar(), g.newVar()
	failure := ast.ToNumber.Expr(ast.StringTerm("undefined"))
	failure.Location = &ast.Location{File: g.at.File, Row: g.at.Row, Col: g.at.Col, Text: []byte(UndefinedResult)}
	ifNone := ast.NewBody(ast.Equal.Expr(ast.Count.Call(values.Copy()), ast.IntNumberTerm(0)), failure)

	g.add(ast.Assign.Expr(here, ast.BooleanTerm(true)))
	g.add(ast.Assign.Expr(values, ast.ArrayComprehensionTerm(term, ast.NewBody(ast.NewExpr(here.Copy())))))
	g.add(ast.Assign.Expr(g.newVar(), ast.ArrayComprehensionTerm(ast.BooleanTerm(true), ifNone)))
	g.add(ast.Assign.Expr(value, ast.RefTerm(values.Copy(), g.newVar())))
	return value.Copy()
}

// hoistIteration moves each xs[_] in a term to the body: having no members is no fault.
func (g *guard) hoistIteration(term *ast.Term) {
	ast.WalkTerms(term, func(part *ast.Term) bool {
		ref, _ := part.Value.(ast.Ref)
		for i, key := range slices.Backward(ref) {
			if name, ok := key.Value.(ast.Var); ok && name.IsWildcard() {
				member := g.newVar()
				g.add(ast.Assign.Expr(member, ast.NewTerm(ref[:i+1].Copy())))
				if part.Value = member.Value; i+1 < len(ref) {
					part.Value = ast.Ref{member.Copy()}.Concat(ref[i+1:])
				}
				g.locals.Add(member.Value.(ast.Var))
				return true
			}
		}
		return ast.IsComprehension(part.Value)
	})
}

func (g *guard) mayBeUndefined(term *ast.Term) (may bool) {
	ast.WalkTerms(term, func(part *ast.Term) bool {
		switch value := part.Value.(type) {
		case ast.Ref, ast.Call:
			may = true
		case ast.Var:
			may = may || !g.locals.Contains(value)
		}
		return may || ast.IsComprehension(part.Value)
	})
	return may
}

func (g *guard) newVar() *ast.Term {
	g.vars++
	return ast.VarTerm(guardPrefix + strconv.Itoa(g.vars) + "__").SetLocation(g.at)
}

// add appends an expression, giving the rule's location to each part that has none.
func (g *guard) add(expr *ast.Expr) {
	expr = expr.Copy() // OPA shares some terms, such as operators, across the process
	ast.WalkNodes(expr, func(node ast.Node) bool {
		if _, isBody := node.(ast.Body); !isBody && node.Loc() == nil {
			node.SetLoc(g.at)
		}
		return false
	})
	g.body = append(g.body, expr)
}
