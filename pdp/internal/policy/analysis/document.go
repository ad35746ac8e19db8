package analysis

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/assent-pdp/assent/pdp/internal/call"
)

// The analysis reads compiled rules. OPA has by then resolved every name, put each body in the order of evaluation,
// and moved each nested reference or call to a line of its own.

// context is what a rule's meaning depends on, besides its own text.
type context struct {
	input *value
	args  []*value
	// replacesInput says that `with` has changed input, as it does for a library that expects another shape.
	replacesInput bool
	// replacedData holds the parts of data that `with` has changed.
	replacedData []ast.Ref
}

// document is all the definitions of one rule or function, in one context.
type document struct {
	path ast.Ref // up to the first key that varies
	context
	// branches are the definitions and their else branches, without the default.
	branches []*branch
	fallback *ast.Rule // the default, or nil
	value    *value
	// depth is how many keys lead from the document to a value that a definition gives: 0 unless it is a collection.
	depth int
	total *bool // what isTotal found
}

// branch is one definition, or one else of it.
type branch struct {
	*block
	rule *ast.Rule
	// earlier holds the branches of the same definition that are tried first.
	earlier []*branch
}

// block is a body with the terms that it gives: a rule's, a comprehension's, or that of every, not, and, or.
type block struct {
	body    *ast.Body
	lines   []*line
	results []*ast.Term
	value   *value // of the last result
	// depth is how many keys lead from what the block builds to that result.
	depth  int
	owner  *document
	module *ast.Module
	// tools are the only ones that the rule's own tests let it hold for, or nil.
	tools []string
}

// line is one expression of a body.
type line struct {
	expr *ast.Expr
	// outputs are the variables that it gives a value, and inputs those that must have one.
	outputs, inputs ast.VarSet
	// operands are the values of a call's arguments, of both sides of =, or of a bare term.
	operands []*value
	reads    []*read
	builtin  *ast.Builtin // nil for = too
	callee   *document
	// comprehension is the one that the line builds, if any, and conditions are the bodies of every, not, and, or.
	comprehension *block
	conditions    []*block
	// inLibrary says that input is not the call here.
	inLibrary bool
}

// read is a reference that a line follows.
type read struct {
	term *ast.Term
	ref  ast.Ref
	// start is how many of its terms name the variable or the rule that it starts from.
	start int
	// looped is how many of its terms lead through the last key that it loops over; start if there is none.
	looped  int
	helpers []*document
	// keys[n] is the value of term n, if that is a key which it looks up. Before start, such a key picks a rule.
	keys []*value
	// values[n] is the value of its first n terms, from start on.
	values []*value
}

func (r *read) value() *value { return r.values[len(r.ref)] }
func (r *read) loops() bool   { return r.looped > r.start }

// isTest reports whether the line gives no variable a value, and so only holds or does not.
func (l *line) isTest() bool { return len(l.outputs) == 0 }

// arguments gives the terms that operands are the values of.
func (l *line) arguments() []*ast.Term {
	switch terms := l.expr.Terms.(type) {
	case *ast.Term:
		return []*ast.Term{terms}
	case []*ast.Term:
		return terms[1 : 1+len(l.operands)]
	case *ast.Every:
		return []*ast.Term{terms.Domain}
	default:
		return nil
	}
}

// output gives the term that a call's result is matched with, or nil.
func (l *line) output() *ast.Term {
	if l.builtin == nil && l.callee == nil {
		return nil
	}
	return l.expr.Operand(len(l.operands))
}

func (l *line) calls(builtins ...*ast.Builtin) bool { return slices.Contains(builtins, l.builtin) }

func (l *line) loops() bool {
	return slices.ContainsFunc(l.reads, (*read).loops) || l.builtin != nil && l.builtin.Relation
}

// onlyBinds reports whether the line holds whenever what it reads is there.
func (l *line) onlyBinds() bool {
	return !l.isTest() && !l.loops() &&
		!slices.ContainsFunc(l.helpers(), func(d *document) bool { return !d.isTotal() })
}

// isNoCondition reports whether the line is no condition: it only binds, or is the `true` of a rule with no body.
func (l *line) isNoCondition() bool {
	term, _ := l.expr.Terms.(*ast.Term)
	return l.onlyBinds() || !l.expr.Negated && ast.BooleanTerm(true).Equal(term)
}

// helpers gives the rules and the function that the line uses itself.
func (l *line) helpers() (helpers []*document) {
	for _, r := range l.reads {
		helpers = append(helpers, r.helpers...)
	}
	if l.callee != nil {
		helpers = append(helpers, l.callee)
	}
	return helpers
}

func (l *line) blocks() []*block {
	if l.comprehension != nil {
		return []*block{l.comprehension}
	}
	return l.conditions
}

// isUnconditional reports whether the branch has no condition of its own.
func (b *branch) isUnconditional() bool {
	args := b.rule.Head.Args
	takesAny := len(args.Vars()) == len(args) &&
		!slices.ContainsFunc(args, func(arg *ast.Term) bool { return !isVar(arg) })
	return takesAny && !slices.ContainsFunc(b.lines, func(l *line) bool { return !l.isNoCondition() })
}

// isTotal reports whether the document has a value whenever what it reads is there.
func (d *document) isTotal() bool {
	if d.total == nil {
		d.total = new(d.depth > 0 || d.fallback != nil || slices.ContainsFunc(d.branches, (*branch).isUnconditional))
	}
	return *d.total
}

// hasFallback reports whether the document can get its value from a default or an else.
func (d *document) hasFallback() bool {
	return d.fallback != nil || slices.ContainsFunc(d.branches, func(b *branch) bool { return len(b.earlier) > 0 })
}

// maxContexts bounds the ways in which one function is analysed. Past it, nothing is known of its arguments.
const maxContexts = 100

// document analyses the rules at a path, once for each context.
func (a *analyzer) document(path ast.Ref, rules []*ast.Rule, ctx context) *document {
	if a.contexts[path.String()] >= maxContexts {
		ctx.args = slices.Repeat([]*value{{computed: true, depends: onCall | onState}}, len(ctx.args))
	}
	memo := fmt.Sprint(path, ctx.input, ctx.args, ctx.replacesInput, ctx.replacedData)
	if d := a.documents[memo]; d != nil {
		return d
	}
	d := &document{path: path, context: ctx}
	a.documents[memo] = d
	a.contexts[path.String()]++
	var values []*value
	for _, rule := range slices.SortedFunc(slices.Values(rules), inSourceOrder) {
		if rule.Default {
			d.fallback, values = rule, append(values, a.newReader(d, rule).valueOf(rule.Head.Value))
			continue
		}
		var earlier []*branch
		for ; rule != nil; rule = rule.Else {
			b := a.branch(d, rule, earlier)
			d.branches, earlier = append(d.branches, b), append(slices.Clip(earlier), b)
			v := b.value
			for range b.depth {
				v = collectionOf(v)
			}
			d.depth, values = max(d.depth, b.depth), append(values, v)
		}
	}
	d.value = union(values...)
	d.value.inexact = d.value.inexact || len(values) > 1
	if d.depth == 0 && (len(values) != 1 || len(d.branches) == 1 && !d.branches[0].isUnconditional()) {
		d.value = d.value.madeInexact()
	}
	a.ordered = append(a.ordered, d)
	return d
}

func inSourceOrder(a, b *ast.Rule) int {
	return cmp.Or(cmp.Compare(a.Location.File, b.Location.File), cmp.Compare(a.Location.Offset, b.Location.Offset))
}

func (a *analyzer) branch(d *document, rule *ast.Rule, earlier []*branch) *branch {
	r := a.newReader(d, rule)
	for i, arg := range rule.Head.Args {
		if i < len(d.args) {
			r.bind(arg, d.args[i])
		}
		r.bound.Update(arg.Vars())
	}
	head := rule
	if len(earlier) > 0 {
		head = earlier[0].rule // an else has no name of its own
	}
	var results []*ast.Term
	if keys := pathOf(head); len(keys) > len(d.path) {
		results = slices.Clone(keys[len(d.path):])
	}
	results = append(results, cmp.Or(rule.Head.Value, rule.Head.Key))
	b := &branch{block: r.block(&rule.Body, results...), rule: rule, earlier: earlier}
	b.depth = len(results) - 1
	if rule.Head.RuleKind() == ast.MultiValue {
		b.depth++
	}
	b.limitTo(namedTools(b.lines))
	return b
}

func (b *block) limitTo(tools []string) {
	b.tools = tools
	for _, l := range b.lines {
		for _, inner := range l.blocks() {
			inner.limitTo(tools)
		}
	}
}

// eachLine visits the lines of a block and of all the blocks in it.
func (b *block) eachLine(visit func(*block, *line)) {
	for _, l := range b.lines {
		visit(b, l)
		for _, inner := range l.blocks() {
			inner.eachLine(visit)
		}
	}
}

// contract analyses one of the rules that Assent reads. It gives nil if the policy does not define it.
func (a *analyzer) contract(name string) *document {
	rules := a.compiler.GetRulesExact(RulePath(name))
	if len(rules) == 0 {
		return nil
	}
	return a.document(RulePath(name), rules, context{input: &value{inputs: []call.Path{{}}, depends: onCall | onState}})
}
