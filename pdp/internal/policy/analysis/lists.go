package analysis

import (
	"fmt"
	"math"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/assent-pdp/assent/pdp/internal/call"
	"github.com/assent-pdp/assent/pdp/internal/policy/schema"
	"github.com/assent-pdp/assent/pdp/internal/policy/vm"
)

// fieldKind is what an absent field is to one tool.
type fieldKind string

const (
	optionalValue   fieldKind = "optional"
	emptyList       fieldKind = vm.AbsentList
	undeclaredField fieldKind = "undeclared"
	freeFormField   fieldKind = "free-form"
)

// fieldKinds has first the one that counts when a reference can lead to several fields.
var fieldKinds = []fieldKind{optionalValue, emptyList, undeclaredField, freeFormField}

func kindOf(field schema.Field) fieldKind {
	switch {
	case field.Presence == schema.FreeForm, field.Presence == schema.Undeclared && field.Opaque:
		return freeFormField
	case field.Presence == schema.Undeclared:
		return undeclaredField
	case field.IsList():
		return emptyList
	default:
		return optionalValue
	}
}

// FieldKind answers vm.FieldKind for a tool. paths is a list of paths in input, one of which led nowhere.
func FieldKind(tool schema.Tool, paths any) string {
	first := len(fieldKinds) - 1
	for _, keys := range paths.([]any) {
		path := make(call.Path, len(keys.([]any)))
		for i, key := range keys.([]any) {
			if path[i], _ = key.(string); path[i] == "" {
				path[i] = fmt.Sprint(key)
			}
		}
		first = min(first, slices.Index(fieldKinds, kindOf(fieldOf(tool, path))))
	}
	return string(fieldKinds[first])
}

// fillLists makes an optional list that a call leaves out count as empty. A loop over it needs no help, and a test of
// whether it is there must still say no, so only the lines that hand it on are rewritten.
func (a *analyzer) fillLists() {
	paths, blocks := map[*ast.Expr][]call.Path{}, map[*ast.Body]*block{}
	var sites []*line
	a.eachLine(func(b *block, l *line) {
		if path := a.optionalList(b, l); path != nil {
			if paths[l.expr] == nil {
				sites = append(sites, l)
			}
			paths[l.expr], blocks[b.body] = appendNew(paths[l.expr], []call.Path{path}, slices.Equal, math.MaxInt), b
		}
	})
	for _, l := range sites {
		a.lists[l.expr] = a.orEmpty(l, paths[l.expr])
	}
	for body, b := range blocks {
		var exprs []*ast.Expr
		for _, l := range b.lines {
			exprs = append(exprs, a.exprsOf(l)...)
		}
		for i, expr := range exprs {
			expr.Index = i
		}
		*body = exprs
	}
}

// typeTests ask whether a value is there, as much as what it is.
var typeTests = []*ast.Builtin{ast.IsArray, ast.IsNull, ast.TypeNameBuiltin}

// optionalList gives the optional list that a line gives to a variable or compares with [], or nil.
func (a *analyzer) optionalList(b *block, l *line) call.Path {
	if !l.expr.IsEquality() || len(l.reads) != 1 || l.reads[0].looped == len(l.reads[0].ref) && l.reads[0].loops() {
		return nil
	}
	path, other := l.reads[0].value().input(), l.otherSide(l.reads[0])
	if !hasSchema(path) || slices.Contains(path, schema.SomeKey) {
		return nil
	}
	if v, ok := other.Value.(ast.Var); ok && l.outputs.Contains(v) {
		if slices.ContainsFunc(b.lines, func(use *line) bool { return use.inputs.Contains(v) && use.testsPresence() }) {
			return nil
		}
	} else if !other.Equal(ast.ArrayTerm()) {
		return nil
	}
	if !slices.Contains(a.kindsOf(b, []call.Path{path}), emptyList) {
		return nil
	}
	return path
}

func (l *line) testsPresence() bool {
	term, isBare := l.expr.Terms.(*ast.Term)
	return isBare && isVar(term) || l.calls(typeTests...)
}

// otherSide gives the term that = matches with a reference.
func (l *line) otherSide(r *read) *ast.Term {
	if l.expr.Operand(0) == r.term {
		return l.expr.Operand(1)
	}
	return l.expr.Operand(0)
}

// orEmpty rewrites `x = input.args.list` as:
//
//	found = [v | v = input.args.list]
//	assent.or_empty(found, [["args", "list"]], list)
//	x = list
func (a *analyzer) orEmpty(l *line, paths []call.Path) (exprs []*ast.Expr) {
	r := l.reads[0]
	if r.loops() {
		exprs = l.inContext(ast.Equality.Expr(a.newVar(), ast.NewTerm(r.ref[:r.looped].Copy())))
	}
	var pathTerms []*ast.Term
	for _, path := range paths {
		pathTerms = append(pathTerms, ast.NewTerm(ast.MustInterfaceToValue([]string(path))))
	}
	v, found, list := a.newVar(), a.newVar(), a.newVar()
	read := l.inContext(ast.Equality.Expr(v, r.term))
	match := ast.Equality.Expr(l.otherSide(r), list)
	match.Negated = l.expr.Negated
	exprs = append(exprs,
		ast.Equality.Expr(found, ast.ArrayComprehensionTerm(v, newBody(read))),
		vm.OrEmpty.Expr(found, ast.ArrayTerm(pathTerms...), list),
		match)
	for i, expr := range exprs {
		exprs[i] = located(expr.Copy(), l.expr.Location)
	}
	return exprs
}

// exprsOf gives a line as it is run.
func (a *analyzer) exprsOf(l *line) []*ast.Expr {
	if rewritten := a.lists[l.expr]; rewritten != nil {
		return rewritten
	}
	return []*ast.Expr{l.expr}
}

// located gives a location to each part of a node that has none. The node must be a copy, since OPA shares some terms,
// such as operators, across the process.
func located[N ast.Node](node N, at *ast.Location) N {
	ast.WalkNodes(node, func(part ast.Node) bool {
		if _, isBody := part.(ast.Body); !isBody && part.Loc() == nil {
			part.SetLoc(at)
		}
		return false
	})
	return node
}
