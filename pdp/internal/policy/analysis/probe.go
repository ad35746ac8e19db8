package analysis

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/open-policy-agent/opa/v1/ast"
)

// Rego skips a rule that lacks a value, just as it skips one whose condition is false. To tell the two apart, the
// analysis writes a probe for each rule that could be skipped so: more Rego, which holds exactly when a value is
// missing and no condition is false. The author's rules run unchanged, and both evaluators run the same probes.

// probe is a generated rule or function, whose value is the set of reasons why a document is in doubt.
type probe struct {
	ref     ast.Ref
	clauses []clause
	// unknown is what the document gives then.
	unknown
	fields []optionalField
	// opaque says that the probe has conditions of its own.
	opaque bool
}

// probePackage holds the probes. It lies under `package assent`, so that no loop over a library's packages meets it.
var probePackage = assentPackage.Append(ast.StringTerm("__probes__"))

// grouped gives a probe, not yet named, for each kind of unknown that some clauses give.
func grouped(clauses []clause) (probes []*probe) {
	for _, c := range clauses {
		if c.mixed && c.absence == missing {
			c.absence = undecided
		}
		c.mixed = false
		c.built = c.built && c.absence < missing
		i := slices.IndexFunc(probes, func(p *probe) bool { return p.unknown == c.unknown })
		if i < 0 {
			i, probes = len(probes), append(probes, &probe{unknown: c.unknown})
		}
		probes[i].clauses, probes[i].fields = append(probes[i].clauses, c), append(probes[i].fields, c.fields...)
	}
	return probes
}

func (p *probe) prepend(exprs ...*ast.Expr) {
	for i, c := range p.clauses {
		p.clauses[i].body = slices.Concat(exprs, c.body)
	}
}

// probesOf gives the probes of a document, for the risks in whether its definitions hold and in what they give.
func (a *analyzer) probesOf(d *document, conditions, result risk) []*probe {
	memo := fmt.Sprintf("%p %d %d", d, conditions, result)
	if probes, known := a.probes[memo]; known {
		return probes
	}
	params := a.newVars(len(d.args))
	var clauses []clause
	for _, holding := range conditions.each() {
		byBranch := map[*branch][]clause{}
		for _, b := range d.branches {
			byBranch[b] = slices.DeleteFunc(a.clauses(b.block, holding, result, nil), d.fallsBack)
		}
		rivals := a.unlessSettled(d, holding, byBranch)
		for _, b := range d.branches {
			for _, c := range byBranch[b] {
				c.body = slices.Concat(b.takes(params, nil), c.body, rivals(b, c, params))
				if d.depth == 0 && len(d.branches) > 1 && !d.path.Equal(RulePath(Allow)) {
					c.fields = nil // another definition may be the test for the field
				}
				clauses = append(clauses, c)
			}
		}
	}
	a.probes[memo] = a.define(grouped(clauses), params)
	return a.probes[memo]
}

// fallsBack reports whether a default or an else stands in for the value that a clause lacks.
func (d *document) fallsBack(c clause) bool {
	return d.depth == 0 && c.depth == 0 && c.absence < undecided && !d.path.Equal(RulePath(Allow)) &&
		(d.fallback != nil || slices.ContainsFunc(d.branches, func(b *branch) bool {
			return len(b.earlier) > 0 && b.isUnconditional() && ast.IsConstant(b.rule.Head.Value.Value)
		}))
}

// unlessSettled gives a function that adds to a clause the test that no other definition has settled the document's
// value.
func (a *analyzer) unlessSettled(
	d *document, holding risk, clauses map[*branch][]clause,
) func(*branch, clause, []*ast.Term) []*ast.Expr {
	hasElse := slices.ContainsFunc(d.branches, func(b *branch) bool { return len(b.earlier) > 0 })
	var shared ast.Ref
	return func(b *branch, c clause, params []*ast.Term) []*ast.Expr {
		// A branch that holds still leaves doubt if that is about the value which it gives.
		settles := ast.IsConstant(b.results[0].Value) || c.absence < undecided && c.depth == 0
		switch {
		case d.depth > 0:
			return nil
		case hasElse && holding == tooLittle && c.absence < undecided && c.depth == 0:
			return noneHolds(a.anyOf(d.branches), params)
		case hasElse:
			return noneHolds(a.anyOf(b.earlier), params)
		case !settles:
			return nil
		case shared == nil && holding == tooLittle:
			shared = a.anyOf(d.branches)
		case shared == nil:
			shared = a.anyOf(
				slices.DeleteFunc(slices.Clone(d.branches), func(b *branch) bool { return len(clauses[b]) > 0 }),
			)
		}
		return noneHolds(shared, params)
	}
}

// anyOf defines a rule or a function that is true if one of some branches holds. It gives nil for none.
func (a *analyzer) anyOf(branches []*branch) ast.Ref {
	if len(branches) == 0 {
		return nil
	}
	name := a.newName()
	for _, b := range branches {
		params := a.newVars(len(b.owner.args))
		a.addRule(&ast.Head{Name: name, Args: params, Value: ast.BooleanTerm(true)},
			slices.Concat(b.takes(params, nil), *b.body))
	}
	return probePath(name)
}

func noneHolds(rule ast.Ref, params []*ast.Term) []*ast.Expr {
	switch {
	case rule == nil:
		return nil
	case len(params) == 0:
		return []*ast.Expr{not(ast.NewExpr(ast.NewTerm(rule)))}
	default:
		return []*ast.Expr{not(ast.NewExpr(append([]*ast.Term{ast.NewTerm(rule)}, params...)))}
	}
}

// takes matches a function's parameters with a probe's, except those that are unknown.
func (b *branch) takes(params []*ast.Term, unknowns map[int]unknown) (exprs []*ast.Expr) {
	for i, arg := range b.rule.Head.Args {
		if _, isUnknown := unknowns[i]; !isUnknown {
			exprs = append(exprs, ast.Equality.Expr(arg, params[i]))
		}
	}
	return exprs
}

// probesOfCall gives the probes of a function some of whose arguments are unknown, the prevailing as kind says. Rego
// does not call it at all then, so it is in doubt unless each of its definitions has a condition that is false.
func (a *analyzer) probesOfCall(d *document, unknowns map[int]unknown, kind absence, asTest bool) []*probe {
	memo := fmt.Sprintf("%p %v %v", d, unknowns, asTest)
	if probes, known := a.probes[memo]; known {
		return probes
	}
	whenAllHold := unknown{absence: undecided}
	if kind < missing {
		whenAllHold.absence = kind
	}
	isFalse := func(gives *ast.Term) bool { return asTest && gives.Equal(ast.BooleanTerm(false)) }
	params := a.newVars(len(d.args))
	var clauses []clause
	if d.fallback != nil && !isFalse(d.fallback.Head.Value) {
		clauses = append(clauses, clause{why: ast.BooleanTerm(true), unknown: whenAllHold})
	}
	for _, b := range d.branches {
		args, matches := b.unknownParams(unknowns)
		if !matches || isFalse(b.rule.Head.Value) {
			continue
		}
		for _, c := range a.clauses(b.block, tooLittle, either, args) {
			if c.absence == ignored {
				c.unknown = whenAllHold
			}
			c.body, c.fields = slices.Concat(b.takes(params, unknowns), c.body), nil
			clauses = append(clauses, c)
		}
	}
	isTable := slices.ContainsFunc(d.branches, func(b *branch) bool { // as in rate("USD") := 1
		_, matches := b.unknownParams(unknowns)
		return !matches && !isAnswerOrMessage(b.rule.Head.Value)
	})
	if len(clauses) == 0 && !asTest && isTable && kind == missing {
		clauses = append(clauses, clause{why: ast.BooleanTerm(true), unknown: unknown{absence: kind}})
	}
	probes := grouped(clauses)
	for _, p := range probes {
		p.opaque = !slices.ContainsFunc(p.clauses, func(c clause) bool { return !c.hasConditions })
	}
	a.probes[memo] = a.define(probes, params)
	return probes
}

func isAnswerOrMessage(term *ast.Term) bool {
	_, isBoolean := term.Value.(ast.Boolean)
	_, isText := term.Value.(ast.String)
	return isBoolean || isText
}

// unknownParams gives the variables that unknown arguments fill. An argument that must be a constant cannot match.
func (b *branch) unknownParams(unknowns map[int]unknown) (_ map[string]unknown, matches bool) {
	vars := map[string]unknown{}
	for i, u := range unknowns {
		param := b.rule.Head.Args[i]
		if ast.IsConstant(param.Value) && u.absence < undecided {
			return nil, false
		}
		for v := range param.Vars() {
			vars[string(v)] = u
		}
	}
	return vars, true
}

// define names some probes, and adds their rules to the policy.
func (a *analyzer) define(probes []*probe, params []*ast.Term) []*probe {
	for _, p := range probes {
		name := a.newName()
		if p.ref = probePath(name); len(params) > 0 {
			body, found := a.gather(p.clauses)
			a.addRule(&ast.Head{Name: name, Args: params, Value: found}, body)
			continue
		}
		for _, c := range p.clauses {
			a.addRule(&ast.Head{Name: name, Key: c.why}, c.body)
		}
	}
	return probes
}

// gather gives lines that put the reasons of all clauses in one set, and the variable that holds it.
func (a *analyzer) gather(clauses []clause) (body []*ast.Expr, all *ast.Term) {
	for _, c := range clauses {
		own := a.newVar()
		body = append(body, ast.Equality.Expr(own, ast.SetComprehensionTerm(c.why, newBody(c.body))))
		if all != nil {
			joined := a.newVar()
			body, own = append(body, ast.Or.Expr(all, own, joined)), joined
		}
		all = own
	}
	return body, all
}

// probeContract defines one rule that gathers the probes of some of the contract's rules. It gives nil if they need
// none.
func (a *analyzer) probeContract(names ...string) (gathered ast.Ref) {
	name := a.newName()
	for _, rule := range names {
		d := a.contract(rule)
		if d == nil {
			continue
		}
		conditions, result := tooLittle, either
		if rule == Allow {
			conditions, result = d.riskInConditions(tooMuch, tooMuch), tooMuch
		}
		for _, p := range a.probesOf(d, conditions, result) {
			why := a.newVar()
			a.addRule(&ast.Head{Name: name, Key: why},
				[]*ast.Expr{ast.Equality.Expr(why, ast.NewTerm(p.ref.Append(a.newVar())))})
			a.refuseOptional(p.fields)
			gathered = probePath(name)
		}
	}
	return gathered
}

func probePath(name ast.Var) ast.Ref { return probePackage.Append(ast.StringTerm(string(name))) }

func (a *analyzer) addRule(head *ast.Head, body []*ast.Expr) {
	head.Reference = ast.Ref{ast.NewTerm(head.Name)}
	a.generated = append(a.generated, &ast.Rule{Head: head.Copy(), Body: newBody(body)})
}

func (a *analyzer) newName() ast.Var {
	a.names++
	return ast.Var("probe" + strconv.Itoa(a.names))
}

func (a *analyzer) newVar() *ast.Term {
	a.names++
	return ast.VarTerm("__probe" + strconv.Itoa(a.names) + "__")
}

func (a *analyzer) newVars(count int) (vars []*ast.Term) {
	for range count {
		vars = append(vars, a.newVar())
	}
	return vars
}

// newBody copies its lines, since a body numbers them.
func newBody(exprs []*ast.Expr) ast.Body {
	if len(exprs) == 0 {
		return ast.NewBody(ast.NewExpr(ast.BooleanTerm(true)))
	}
	return ast.NewBody(ast.Body(exprs).Copy()...)
}

func not(expr *ast.Expr) *ast.Expr {
	expr.Negated = true
	return expr
}

// fails holds when an expression does not, whatever variables that has of its own.
func fails(expr *ast.Expr) *ast.Expr {
	return ast.Equality.Expr(ast.ArrayComprehensionTerm(ast.BooleanTerm(true), newBody([]*ast.Expr{expr})),
		ast.ArrayTerm())
}

// inContext gives new expressions the line's `with`.
func (l *line) inContext(exprs ...*ast.Expr) []*ast.Expr {
	for _, expr := range exprs {
		expr.With = l.expr.With
	}
	return exprs
}
