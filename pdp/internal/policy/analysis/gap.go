package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/assent-pdp/assent/pdp/internal/call"
	"github.com/assent-pdp/assent/pdp/internal/policy/schema"
	"github.com/assent-pdp/assent/pdp/internal/policy/vm"
)

// absence says why a value is not known, and so what follows when it is used.
type absence uint8

// When a line uses several, the first in this order counts.
const (
	// notSet is data looked up by the tool alone, or a helper whose own condition is false. A rule that needs it does
	// not hold, unless it was to go inside a message or an entry.
	notSet absence = iota
	// undeclared is a field that this tool does not have. A rule that tests it does not hold, and a result cannot use
	// it.
	undeclared
	// missing is an optional field, or a lookup that found nothing. Asked whether it is something, the answer is no.
	// Any other use is undecided.
	missing
	// undecided is a value or a condition that could have come out either way.
	undecided
	// ignored is a value that is not looked at, since the call will be denied for an earlier one whatever it is.
	ignored
)

// unknown is a value that a rule needs and does not have.
type unknown struct {
	absence
	// depth is 0, or else the value is a collection that lacks a member, this many keys down.
	depth int
	// built says that the value has gone into a text or a literal, and mixed that this has other parts, which are
	// there and can be tested.
	built, mixed bool
	// isAnswer says that it is the result of a match such as startswith, so comparing it with false negates the match.
	isAnswer bool
}

// counts reports whether a collection that lacks this member is thereby in doubt.
func (u unknown) counts() bool { return u.absence >= missing || u.built }

// gap is one way in which a line can lack a value.
type gap struct {
	line int
	// key names what is unknown, as keyOf does. It is empty for the line's own result.
	key string
	unknown
	// tests hold if the value is missing in this call. They then give why a value.
	tests []*ast.Expr
	why   *ast.Term
	// loopVars are those of the line's outputs that the tests give a value.
	loopVars ast.VarSet
	// first says that the tests need nothing from the body and cannot fail, so they can go ahead of it.
	first bool
	// fields are the optional fields that are plainly to blame.
	fields []optionalField
}

// keyOf names a reference, or the start of one, in a line.
func keyOf(l *line, ref ast.Ref) string {
	if len(l.expr.With) > 0 && ast.RootDocumentNames.Contains(ref[0]) {
		return fmt.Sprint(ref, l.expr.With)
	}
	return ref.String()
}

// gapsIn lists the gaps in a block, in the order of its lines.
func (a *analyzer) gapsIn(b *block, holding, result risk) (gaps []*gap) {
	risks := risksIn(b, holding, result)
	for i, l := range b.lines {
		if risks.holding[i]&tooLittle != 0 {
			a.restricting[l] = true
		}
		found := a.gapsInHelpers(l, risks.holding[i], risks.giving[i])
		if holding == tooLittle {
			found = append(found, a.gapsInReads(b, l)...)
		}
		for _, g := range found {
			g.line = i
		}
		gaps = append(gaps, found...)
	}
	return gaps
}

// gapsInHelpers finds where the rules, the function or the bodies that a line uses are themselves in doubt.
func (a *analyzer) gapsInHelpers(l *line, holding, giving risk) (gaps []*gap) {
	for n, term := range l.arguments() {
		asOperand := l.riskInOperand(n, giving)
		if i := slices.IndexFunc(l.reads, func(r *read) bool { return r.term == term }); i >= 0 {
			gaps = append(gaps, a.gapsInRules(l, l.reads[i], holding, asOperand)...)
		} else if ast.IsComprehension(term.Value) {
			gaps = append(gaps, a.gapsInBlock(l, l.comprehension, asOperand)...)
		}
	}
	if d := l.callee; d != nil {
		for _, p := range a.probesOf(d, d.riskInConditions(holding, giving), giving) {
			gaps = append(gaps, a.gapFrom(p, l, ""))
		}
	}
	for _, inner := range l.conditions {
		gaps = append(gaps, a.gapsInBlock(l, inner, holding)...)
	}
	return gaps
}

func (a *analyzer) gapsInRules(l *line, r *read, holding, value risk) (gaps []*gap) {
	for _, d := range r.helpers {
		conditions, result := d.riskInConditions(holding, value), value
		switch goesIn := len(r.ref) > r.start; {
		case len(d.path) != r.start:
			conditions, result = either, either
		case d.depth > 0 && goesIn:
			conditions, result = holding, either
		case d.depth > 0:
			result = either
		case goesIn:
			result = r.riskInRoot(holding, value)
			conditions = d.riskInConditions(holding, result)
		}
		for _, p := range a.probesOf(d, conditions, result) {
			g := a.gapFrom(p, l, keyOf(l, r.ref[:r.start]))
			g.depth += max(len(d.path)-r.start, 0)
			g.tests = append(r.picks(d), g.tests...)
			gaps = append(gaps, g)
		}
	}
	return gaps
}

// picks gives the tests that a reference such as data.checks[input.tool].deny leads to one of its rules.
func (r *read) picks(d *document) (tests []*ast.Expr) {
	for n, key := range r.keys[:min(r.start, len(d.path))] {
		if key != nil {
			tests = append(tests, ast.Equality.Expr(r.ref[n], d.path[n]))
		}
	}
	return tests
}

// gapsInBlock finds where a comprehension can lack a member, or the body of every, not, and, or be undecided.
func (a *analyzer) gapsInBlock(l *line, inner *block, conditions risk) (gaps []*gap) {
	var clauses []clause
	for _, holding := range conditions.each() {
		clauses = append(clauses, a.clauses(inner, holding, either, nil)...)
	}
	for _, p := range grouped(clauses) {
		if every, ok := l.expr.Terms.(*ast.Every); ok {
			key := cmp.Or(every.Key, a.newVar())
			p.prepend(ast.Equality.Expr(every.Value, ast.RefTerm(every.Domain, key)))
		}
		if _, isAnd := l.expr.Terms.(*ast.LogicalAnd); isAnd && conditions == tooLittle && inner == l.conditions[1] {
			p.prepend(*l.conditions[0].body...)
			p.fields = nil // the left side may be the test for them
		}
		tests, found := a.gather(p.clauses)
		g := &gap{unknown: p.unknown, why: a.newVar(), fields: p.fields}
		g.tests = append(l.inContext(tests...), ast.Equality.Expr(g.why, ast.RefTerm(found, a.newVar())))
		if _, isOr := l.expr.Terms.(*ast.LogicalOr); isOr && conditions == tooLittle {
			g.tests = append(g.tests, fails(l.expr))
		}
		gaps = append(gaps, g)
	}
	return gaps
}

// gapFrom gives the gap in a line that uses a rule or a function with a probe.
func (a *analyzer) gapFrom(p *probe, l *line, key string) *gap {
	g := &gap{key: key, unknown: p.unknown, why: a.newVar(), fields: p.fields}
	if key != "" {
		g.tests = l.inContext(ast.Equality.Expr(g.why, ast.NewTerm(p.ref.Append(a.newVar()))))
	} else {
		g.tests = a.callProbe(p, l, l.arguments(), g.why)
	}
	return g
}

func (a *analyzer) callProbe(p *probe, l *line, args []*ast.Term, why *ast.Term) []*ast.Expr {
	found := a.newVar()
	probeCall := ast.NewExpr(slices.Concat([]*ast.Term{ast.NewTerm(p.ref)}, args, []*ast.Term{found}))
	return append(l.inContext(probeCall), ast.Equality.Expr(why, ast.RefTerm(found, a.newVar())))
}

// gapsInReads finds where a line that gives a variable a value can find none to give. A test of a reference needs no
// gap: it asks whether the value is something.
func (a *analyzer) gapsInReads(b *block, l *line) []*gap {
	if l.isTest() {
		return nil
	}
	if l.callee != nil && !l.callee.isTotal() && a.isInline(l) {
		why := a.siteAt(l.expr.Location, sourceText(l.expr.Location))
		return []*gap{{unknown: unknown{absence: notSet}, tests: []*ast.Expr{fails(l.expr)}, why: why}}
	}
	if !l.expr.IsEquality() || len(l.reads) != 1 {
		return nil
	}
	r := l.reads[0]
	if len(l.outputs.Diff(varsIn(r.ref))) == 0 {
		return nil // it only loops
	}
	if len(r.value().inputs) > 0 && r.looped < len(r.ref) {
		return append(a.gapsInFields(b, l, r), a.notSetGap(l, r, r.start)...)
	}
	if !r.loops() && len(l.outputs.Intersect(varsIn(r.ref))) == 0 && slices.ContainsFunc(r.keys[:r.start],
		func(key *value) bool { return key != nil && key.depends&(onCall|onFreeForm) == onCall }) {
		return []*gap{a.gapAt(l, r, 0, len(r.ref), missing)} // the rules are a table, as in caps["lee"] := 1
	}
	for n := r.looped + 1; n <= len(r.ref); n++ {
		inBuiltTable := r.values[n-1].isBuilt() && !isLiteral(r.keys[n-1].asKey())
		if (inBuiltTable || canMiss(r.values[n])) && isLookUp(l, r.values[n]) {
			return append(a.notSetGap(l, r, n-1), a.gapAt(l, r, n-1, len(r.ref), missing))
		}
	}
	return a.notSetGap(l, r, len(r.ref))
}

// canMiss reports whether the last step to a value can fail.
func canMiss(v *value) bool {
	return !v.onlyTables() || slices.ContainsFunc(v.tables, func(e entry) bool {
		return len(e.path) == 0 || !e.isInEveryParent()
	})
}

// isLookUp reports whether the call, beyond its tool, decides if a value that is not in input is there.
func isLookUp(l *line, v *value) bool {
	inData := slices.ContainsFunc(v.tables, func(e entry) bool { return e.isData })
	if l.inLibrary {
		return len(v.tables) > 0 && v.depends&(onCall|onFreeForm) == onCall
	}
	return v.depends&(onCall|onEntry) != 0 && (inData || v.depends&onFreeForm == 0)
}

// notSetGap gives the gap, if any, in the first n terms of a reference that is written inside a larger expression.
// On a line of its own such a reference is a condition.
func (a *analyzer) notSetGap(l *line, r *read, n int) []*gap {
	can := !r.loops() && slices.ContainsFunc(r.helpers, func(d *document) bool { return !d.isTotal() })
	if n < r.looped || !a.isInline(l) || !can && !slices.ContainsFunc(r.values[r.looped+1:n+1], canMiss) {
		return nil
	}
	present := 0
	if r.loops() {
		present = r.looped
	}
	return []*gap{a.gapAt(l, r, present, n, notSet)}
}

// isInline reports whether the compiler made a line from a part of an expression, so that the author never named it.
func (a *analyzer) isInline(l *line) bool { return len(a.namesIn(l)) == 0 }

// namesIn gives the variables, as the author wrote them, to which a line gives its value.
func (a *analyzer) namesIn(l *line) (names []ast.Var) {
	named := l.outputs
	for _, r := range l.reads {
		named = named.Diff(varsIn(r.ref))
	}
	for v := range named {
		if written := cmp.Or(a.compiler.RewrittenVars[v], v); !written.IsGenerated() {
			names = append(names, written)
		}
	}
	return names
}

// gapAt gives the gap in which the first terms of a reference, up to present, lead to a value and those up to end do
// not.
func (a *analyzer) gapAt(l *line, r *read, present, end int, kind absence) *gap {
	ref := ast.NewTerm(r.ref[:end])
	g := &gap{key: keyOf(l, r.ref[:end]), unknown: unknown{absence: kind}, why: a.siteOf(l, r, end)}
	if present > 1 {
		g.tests = append(g.tests, ast.Equality.Expr(a.newVar(), ast.NewTerm(r.ref[:present])))
		g.loopVars = varsIn(r.ref[:present]).Intersect(l.outputs)
	}
	g.tests = l.inContext(
		append(g.tests, not(ast.NewExpr(ref)), not(ast.Equality.Expr(ref, ast.BooleanTerm(false))))...)
	g.first = len(l.inputs) == 0 && len(r.helpers) == 0 && !r.loops()
	return g
}

// gapsInFields gives the gaps in a read of input. Which of them it is depends on the tool, so each asks at run time.
func (a *analyzer) gapsInFields(b *block, l *line, r *read) (gaps []*gap) {
	// Settings that are looked up by the tool and name a field say that the rule is about this tool.
	namedByTool := slices.ContainsFunc(r.keys[r.looped:], func(key *value) bool {
		return key != nil && key.depends&(onTool|onCall) == onTool
	})
	answers := map[absence][]*ast.Term{}
	for _, kind := range a.kindsOf(b, r.value().inputs) {
		as := missing
		switch {
		case kind == emptyList && a.lists[l.expr] != nil:
			continue
		case kind == freeFormField && !isOwnRule(b.module):
			if as = notSet; !a.isInline(l) {
				continue
			}
		case kind == freeFormField, kind == undeclaredField:
			if !namedByTool {
				as = undeclared
			}
		}
		answers[as] = append(answers[as], ast.StringTerm(string(kind)))
	}

	present := r.looped
	if !r.loops() && len(r.helpers) == 0 {
		present = 0
	}
	for _, as := range slices.Sorted(maps.Keys(answers)) {
		g, kind := a.gapAt(l, r, present, len(r.ref), as), a.newVar()
		g.tests = append(g.tests, vm.FieldKind.Expr(r.inputPaths(), kind),
			ast.Member.Expr(kind, ast.SetTerm(answers[as]...)))
		if as == missing {
			g.fields = a.optionalFields(b, l, r)
		}
		gaps = append(gaps, g)
	}
	return gaps
}

// kindsOf lists what FieldKind can answer for some paths, when they lead nowhere.
func (a *analyzer) kindsOf(b *block, paths []call.Path) (kinds []fieldKind) {
	for _, path := range paths {
		if slices.Contains(path, schema.SomeKey) {
			return fieldKinds
		}
		for _, tool := range a.toolsOf(b) {
			if field := a.fieldFor(tool, path); field.Presence != schema.Required {
				kinds = append(kinds, kindOf(field))
			}
		}
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

// toolsOf lists the tools that a block may hold for.
func (a *analyzer) toolsOf(b *block) []string {
	if b.tools != nil {
		return b.tools
	}
	return a.tools
}

// inputPaths gives the places in input that a reference can lead to, with the keys that it has at run time.
func (r *read) inputPaths() *ast.Term {
	var paths []*ast.Term
	for _, path := range r.value().inputs {
		keys := make([]*ast.Term, len(path))
		for i, key := range path {
			keys[i] = ast.StringTerm(key)
			if term := r.termFor(len(path), i, len(r.ref)); term != nil && key == schema.SomeKey {
				keys[i] = term
			}
		}
		paths = append(paths, ast.ArrayTerm(keys...))
	}
	return ast.ArrayTerm(paths...)
}

// termFor gives the term of the reference that is key i of a path which its first n terms lead to, or nil if that key
// lies in the variable or the rule that it starts from.
func (r *read) termFor(pathLength, i, n int) *ast.Term {
	if at := n - (pathLength - i); at >= r.start {
		return r.ref[at]
	}
	return nil
}
