package analysis

import (
	"cmp"
	"maps"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/types"
)

// clause is a body that holds when a block is in doubt: a value is missing, and no condition is false.
type clause struct {
	body []*ast.Expr
	why  *ast.Term
	// unknown is what the block then gives.
	unknown
	fields []optionalField
	// inDoubt says that a condition could not be decided, and hasConditions that others must hold.
	inDoubt, hasConditions bool
}

// maxCombined bounds the further gaps that are told apart once one value is missing: each doubles the clauses. Past it,
// their conditions are taken to hold, which can only deny more.
const maxCombined = 3

// clauses gives the clauses of a block. args holds those of a function's arguments that are unknown already.
func (a *analyzer) clauses(b *block, holding, result risk, args map[string]unknown) (clauses []clause) {
	start := trace{analyzer: a, block: b, runsAsWritten: holding == tooMuch, unknowns: args}
	gaps := a.gapsIn(b, holding, result)

	// A gap matters only if it can put the block in doubt by itself.
	var alone [][]clause
	gaps = slices.DeleteFunc(gaps, func(g *gap) bool {
		found := trace{analyzer: a, block: b, runsAsWritten: start.runsAsWritten, chosen: []*gap{g}}.from(0)
		if len(found) > 0 {
			alone = append(alone, found)
		}
		return len(found) == 0
	})
	if start.runsAsWritten {
		return slices.Concat(alone...)
	}

	// A line fails on the first value that it lacks. So that two missing values cannot hide each other, each clause
	// takes one gap as the first, and some of the later ones as missing too.
	after := func(first []*gap, from int) {
		t, combined := start, []*gap(nil)
		for i := from; i < len(gaps); i++ {
			switch {
			case len(first) > 0 && gaps[i].line == first[0].line:
			case len(combined) < maxCombined && slices.ContainsFunc(alone[i],
				func(c clause) bool { return c.inDoubt }):
				combined = append(combined, gaps[i])
			default:
				t.ignoring = append(t.ignoring, gaps[i])
			}
		}
		for subset := range 1 << len(combined) {
			t.chosen = slices.Clone(first)
			for i, g := range combined {
				if subset&(1<<i) != 0 {
					t.chosen = append(t.chosen, g)
				}
			}
			clauses = append(clauses, t.from(0)...)
		}
	}
	if args != nil {
		start.inFunction, start.why = true, ast.BooleanTerm(true) // the caller knows why
		after(nil, 0)
		return clauses
	}
	for i := range gaps {
		after(gaps[i:i+1], i+1)
	}
	return clauses
}

// trace follows some missing values through a block, line by line, and builds the clause for them.
type trace struct {
	*analyzer
	block *block
	// chosen are the gaps that are taken to be missing, and ignoring those that may be either.
	chosen, ignoring []*gap
	// runsAsWritten says that the doubt is about a block that does hold, so every line can be run as it is.
	runsAsWritten bool
	// inFunction says that an argument is unknown, so Rego never ran the block even if nothing in it is in doubt.
	inFunction bool

	unknowns map[string]unknown // by variable, or by keyOf
	steps    []step
	why      *ast.Term
	inDoubt  bool
	// lostMember says that a loop has come to a member that is not there.
	lostMember bool
	// opaque says that a function has a condition of its own that the doubt depends on.
	opaque bool
	forks  int // how many functions could give several kinds of unknown
}

// step is a part of a clause's body: a line as it was written, or else the tests of a gap.
type step struct {
	line  *line
	gap   *gap
	exprs []*ast.Expr
	// touched says that the line uses an unknown.
	touched bool
}

// from goes on at a line. It gives nothing if the missing values make a condition false, or leave nothing in doubt.
func (t trace) from(start int) []clause {
	t.unknowns, t.steps, t.chosen = maps.Clone(t.unknowns), slices.Clip(t.steps), slices.Clip(t.chosen)
	if t.unknowns == nil {
		t.unknowns = map[string]unknown{}
	}
	for i := start; i < len(t.block.lines); i++ {
		l := t.block.lines[i]
		own, loopVars, ok := t.enter(i, l)
		if !ok {
			return nil
		}
		used, ok := t.usedBy(l)
		if !ok {
			return nil
		}
		if used = append(used, own...); len(used) == 0 || t.runsAsWritten {
			t.steps = append(t.steps, step{line: l, exprs: t.exprsOf(l), touched: len(used) > 0})
		}
		if len(used) == 0 {
			continue
		}
		u := prevailing(used)
		if l.callee != nil && len(own) == 0 && !l.expr.Negated && (u.absence == undeclared || u.absence == missing) {
			return t.intoFunction(i, l, u)
		}
		if !t.apply(l, u, loopVars) {
			return nil
		}
	}
	return t.finish()
}

// enter adds the tests of the gap that is chosen at a line, if any. own is the line's result, if that is unknown.
func (t *trace) enter(i int, l *line) (own []unknown, loopVars ast.VarSet, ok bool) {
	at := func(g *gap) bool { return g.line == i }
	n := slices.IndexFunc(t.chosen, at)
	if n < 0 {
		if slices.ContainsFunc(t.ignoring, at) && !t.touches(l) {
			return []unknown{{absence: ignored}}, nil, true
		}
		return nil, nil, true
	}
	g := t.chosen[n]
	if t.touches(l) || slices.ContainsFunc(t.chosen[n+1:], at) {
		return nil, nil, false // another clause has this case
	}
	t.steps, t.why = append(t.steps, step{gap: g, exprs: g.tests}), cmp.Or(t.why, g.why)
	if g.key == "" {
		return []unknown{g.unknown}, nil, true
	}
	t.unknowns[g.key] = g.unknown
	return nil, g.loopVars, true
}

func (t *trace) touches(l *line) bool {
	for v := range l.inputs {
		if _, isUnknown := t.unknowns[string(v)]; isUnknown {
			return true
		}
	}
	return slices.ContainsFunc(l.reads, func(r *read) bool { _, n := t.unknownIn(l, r); return n > 0 })
}

// unknownIn finds the unknown that a reference starts with, and how many of its terms name it.
func (t *trace) unknownIn(l *line, r *read) (unknown, int) {
	for n := 1; n <= len(r.ref) && len(t.unknowns) > 0; n++ {
		if u, isUnknown := t.unknowns[keyOf(l, r.ref[:n])]; isUnknown {
			return u, n
		}
	}
	return unknown{}, 0
}

// usedBy gives the unknowns that a line uses. ok is false if they make it false.
func (t *trace) usedBy(l *line) (used []unknown, ok bool) {
	ok = true
	direct := ast.NewVarSet()
	add := func(u unknown, alive bool) {
		used, ok = append(used, u), ok && alive
	}
	for n, term := range l.arguments() {
		if i := slices.IndexFunc(l.reads, func(r *read) bool { return r.term == term }); i >= 0 {
			direct.Update(varsIn(l.reads[i].ref))
			if u, found, alive := t.usedByRead(l, l.reads[i]); found {
				u, stillAlive := asOperand(l, n, u)
				add(u, alive && stillAlive)
			}
		} else if !ast.IsComprehension(term.Value) {
			direct.Update(term.Vars())
			if u, found, alive := t.usedByTerm(term); found {
				u, stillAlive := asOperand(l, n, u)
				add(u, alive && stillAlive)
			}
		}
	}
	// What is left is used inside another body or by `with`, where the analysis does not follow it.
	for _, v := range l.inputs.Diff(direct).Sorted() {
		if u, isUnknown := t.unknowns[string(v)]; isUnknown {
			add(unknown{absence: max(u.absence, undecided)}, u.absence >= missing || u.depth > 0 && u.built)
		}
	}
	return used, ok
}

func (t *trace) usedByRead(l *line, r *read) (_ unknown, found, alive bool) {
	var used []unknown
	alive = true
	for _, v := range varsIn(ast.Args(r.ref[1:])).Sorted() {
		if key, isUnknown := t.unknowns[string(v)]; isUnknown && l.inputs.Contains(v) {
			used, alive = append(used, unknown{absence: key.absence}), alive && (!r.loops() || key.absence >= undecided)
		}
	}
	u, n := t.unknownIn(l, r)
	if u.mixed && (u.absence == missing && n < len(r.ref) || u.absence == undeclared && r.loops()) {
		u.absence = undecided // it may go on into a part that is there
	}
	// Rego itself takes `not` of a reference that leads nowhere to be true.
	if n > 0 && (!l.expr.Negated || u.absence >= undecided || n == 1 && u.depth == 0) {
		into := min(len(r.ref)-n, u.depth)
		u.depth -= into
		t.lostMember = t.lostMember || into > 0 && r.loops() && u.counts()
		used, alive = append(used, u), alive && (r.looped <= n+into || u.absence >= undecided)
	} else if n == 1 {
		alive = false
	}
	if len(used) == 0 {
		return unknown{}, !alive, alive
	}
	return prevailing(used), true, alive
}

// usedByTerm gives the unknown that a variable is, or that a literal holds.
func (t *trace) usedByTerm(term *ast.Term) (_ unknown, found, alive bool) {
	if u, isUnknown := t.unknowns[term.String()]; isUnknown && isVar(term) {
		return u, true, true
	}
	_, mixed := term.Value.(ast.Object)
	for v := range term.Vars() {
		u, isUnknown := t.unknowns[string(v)]
		mixed = mixed || !isUnknown || u.absence == ignored
	}
	var used []unknown
	alive = true
	for _, v := range term.Vars().Sorted() {
		if u, isUnknown := t.unknowns[string(v)]; isUnknown {
			u, stillAlive := u.asWhole()
			u.built, u.mixed = true, u.mixed || mixed
			used, alive = append(used, u), alive && stillAlive
		}
	}
	if len(used) == 0 {
		return unknown{}, false, true
	}
	return prevailing(used), true, alive
}

// asWhole gives what follows from counting, comparing or printing a collection that lacks a member.
func (u unknown) asWhole() (_ unknown, alive bool) {
	if u.depth == 0 {
		return u, true
	}
	return unknown{absence: max(u.absence, undecided)}, u.counts()
}

// joining lists the built-ins whose result has the members of their arguments.
var joining = []*ast.Builtin{ast.Or, ast.And, ast.Minus, ast.ArrayConcat, ast.ArrayReverse, ast.Sort, ast.ObjectUnion}

// asOperand gives what a line makes of its operand n.
func asOperand(l *line, n int, u unknown) (_ unknown, alive bool) {
	_, isBare := l.expr.Terms.(*ast.Term)
	switch {
	case u.mixed && u.absence == undeclared && l.calls(ast.Member) && n == 1:
		return unknown{absence: undecided}, true
	case u.depth == 0, l.expr.IsEquality() && !l.isTest(), l.calls(joining...):
		return u, true
	case l.calls(ast.Member) && n == 1, isBare:
		return unknown{absence: u.absence}, u.absence >= undecided
	default:
		return u.asWhole()
	}
}

func prevailing(used []unknown) unknown {
	return slices.MinFunc(used, func(a, b unknown) int { return cmp.Compare(a.absence, b.absence) })
}

var (
	// comparisons are the tests that do not ask whether a value is something.
	comparisons = []*ast.Builtin{ast.NotEqual, ast.LessThan, ast.LessThanEq, ast.GreaterThan, ast.GreaterThanEq}
	formatters  = []*ast.Builtin{ast.Sprintf, ast.Concat, ast.InternalTemplateString}
)

// apply passes an unknown through a line, and reports whether the line may still hold.
func (t *trace) apply(l *line, u unknown, loopVars ast.VarSet) bool {
	asksForValue := l.calls(ast.NotEqual) && slices.ContainsFunc(l.arguments(), ast.NullTerm().Equal)
	compares := l.calls(comparisons...) && !asksForValue
	if l.isTest() {
		asksWhether := !compares && !l.expr.Negated && l.conditions == nil && !u.mixed &&
			(!u.isAnswer || !slices.ContainsFunc(l.arguments(), ast.BooleanTerm(false).Equal))
		if u.absence < missing || u.absence == missing && asksWhether {
			return false
		}
		t.inDoubt = t.inDoubt || u.absence != ignored
		return true
	}

	u.built, u.mixed = u.built || l.calls(formatters...), u.mixed || u.built && l.calls(joining...)
	switch {
	case u.absence >= undecided:
	case compares && u.absence == missing:
		u = unknown{absence: undecided}
	case compares, l.builtin != nil && l.builtin.Relation, u.absence == notSet && !u.built && !t.isInline(l):
		return false
	case l.builtin != nil && types.Compare(l.builtin.Decl.Result(), types.B) == 0:
		u.isAnswer = true
	}
	// A loop over something undecided may or may not have a member to give.
	t.inDoubt = t.inDoubt || u.absence == undecided && u.depth == 0 && (l.loops() || l.helpers() != nil)
	for v := range l.outputs.Diff(loopVars) {
		t.unknowns[string(v)] = u
	}
	return true
}

// intoFunction follows unknown arguments into the function that a line calls, and then goes on with what it gives.
func (t *trace) intoFunction(i int, l *line, u unknown) (clauses []clause) {
	args, unknowns := slices.Clone(l.arguments()), map[int]unknown{}
	for n, arg := range args {
		if inArg, found, _ := t.usedByTerm(arg); found {
			args[n], unknowns[n] = ast.NullTerm(), inArg
		}
	}
	if len(unknowns) == 0 {
		return nil
	}
	probes := t.probesOfCall(l.callee, unknowns, u.absence, l.output() == nil)
	if len(probes) > 1 {
		if t.forks++; t.forks > maxCombined { // each multiplies the clauses, so take the worst
			t.opaque = true
			t.apply(l, unknown{absence: undecided}, nil)
			return t.from(i + 1)
		}
	}
	for _, p := range probes {
		next := *t
		next.unknowns = maps.Clone(t.unknowns)
		next.steps = append(slices.Clip(t.steps), step{exprs: t.callProbe(p, l, args, t.newVar())})
		next.opaque = t.opaque || p.opaque
		if next.apply(l, p.unknown, nil) {
			clauses = append(clauses, next.from(i+1)...)
		}
	}
	return clauses
}

// finish gives the clause, if a condition or the result is in doubt.
func (t *trace) finish() []clause {
	var used []unknown
	for _, term := range t.block.results {
		if u, found, alive := t.usedByTerm(term); found && alive && u.absence != ignored {
			used = append(used, u)
		}
	}
	c := clause{why: t.why, inDoubt: t.inDoubt}
	switch {
	case t.inDoubt, t.lostMember && (len(used) == 0 || t.block.depth == 0):
		c.unknown, c.inDoubt = unknown{absence: undecided}, true
	case len(used) > 0:
		c.unknown = prevailing(used)
	case t.lacksOnlyUnusedValue():
		c.unknown, c.inDoubt = unknown{absence: undecided}, true
	case t.inFunction:
		c.unknown = unknown{absence: ignored}
	default:
		return nil
	}
	if c.absence == notSet && !c.built {
		return nil
	}
	c.absence, c.isAnswer = max(c.absence, undeclared), c.isAnswer && t.block.depth == 0
	c.depth += t.block.depth
	c.body, c.fields = t.body(), t.blamedFields()
	c.hasConditions = slices.ContainsFunc(t.steps,
		func(s step) bool { return s.line == nil || !s.line.isNoCondition() })
	return []clause{c}
}

// lacksOnlyUnusedValue reports whether the block fails on giving a name to a missing value that it never uses. That is
// no condition, unless the name is _ or the block has no test at all.
func (t *trace) lacksOnlyUnusedValue() bool {
	return !t.runsAsWritten && slices.ContainsFunc(t.block.lines, (*line).isTest) &&
		slices.ContainsFunc(t.chosen, func(g *gap) bool {
			return g.absence == missing && g.depth == 0 &&
				slices.ContainsFunc(t.namesIn(t.block.lines[g.line]),
					func(name ast.Var) bool { return !name.IsWildcard() })
		})
}

// body puts the steps in an order that fails early when nothing is missing, as in nearly every call.
func (t *trace) body() (body []*ast.Expr) {
	steps := slices.Clone(t.steps)
	at := slices.IndexFunc(steps, func(s step) bool { return s.gap != nil })
	if at >= 0 && steps[at].gap.first {
		steps = slices.Concat(steps[at:at+1], steps[:at], steps[at+1:])
	} else if at >= 0 {
		// Conditions stay ahead of the tests, since they may guard them against errors. Mere computations can wait.
		var ahead, behind []step
		needed := varsIn(ast.Body(steps[at].exprs))
		for _, s := range slices.Backward(steps[:at]) {
			if l := s.line; l != nil && len(l.helpers())+len(l.reads) == 0 && l.onlyBinds() &&
				len(l.outputs.Intersect(needed)) == 0 {
				behind = append(behind, s)
			} else {
				ahead = append(ahead, s)
				needed.Update(varsIn(ast.Body(s.exprs)))
			}
		}
		slices.Reverse(ahead)
		slices.Reverse(behind)
		steps = slices.Concat(ahead, steps[at:at+1], behind, steps[at+1:])
	}
	for _, s := range steps {
		body = append(body, s.exprs...)
	}
	return body
}
