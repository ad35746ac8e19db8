package analysis

import (
	"maps"
	"slices"
	"strconv"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/assent-pdp/assent/pdp/internal/policy/schema"
)

// reader goes through one rule in order, and works out where each variable's value comes from.
type reader struct {
	*analyzer
	context
	owner  *document
	module *ast.Module
	vars   map[ast.Var]*value
	bound  ast.VarSet
}

func (a *analyzer) newReader(owner *document, rule *ast.Rule) *reader {
	return &reader{
		analyzer: a, context: owner.context, owner: owner, module: rule.Module,
		vars: map[ast.Var]*value{}, bound: ast.ReservedVars.Copy(),
	}
}

// nested gives a reader for a body inside this one, whose variables do not outlive it.
func (r *reader) nested() *reader {
	inner := *r
	inner.vars, inner.bound = maps.Clone(r.vars), r.bound.Copy()
	return &inner
}

func (r *reader) block(body *ast.Body, results ...*ast.Term) *block {
	b := &block{body: body, results: results, owner: r.owner, module: r.module}
	for _, expr := range *body {
		b.lines = append(b.lines, r.line(expr))
	}
	if len(results) > 0 {
		b.value = r.valueOf(results[len(results)-1])
	}
	return b
}

func (r *reader) line(expr *ast.Expr) *line {
	outer := r.context
	defer func() { r.context = outer }()
	for _, with := range expr.With {
		r.replace(with)
	}
	l := &line{expr: expr, inLibrary: r.replacesInput}
	l.inputs = varsIn(expr).Intersect(r.bound).Diff(ast.ReservedVars)
	l.outputs = ast.NewVarSet()
	if !expr.Negated {
		l.outputs = expr.Vars(ast.VarVisitorParams{SkipRefCallHead: true, SkipClosures: true}).Diff(r.bound)
	}

	switch terms := expr.Terms.(type) {
	case *ast.Term:
		l.operands = []*value{r.operand(l, terms)}
	case []*ast.Term:
		r.call(l, terms)
	case *ast.Every:
		r.every(l, terms)
	case *ast.Not:
		r.conditions(l, &terms.Body)
	case *ast.LogicalAnd:
		r.conditions(l, &terms.Lhs, &terms.Rhs)
	case *ast.LogicalOr:
		r.conditions(l, &terms.Lhs, &terms.Rhs)
	}
	r.bound.Update(l.outputs)
	return l
}

func (r *reader) conditions(l *line, bodies ...*ast.Body) {
	l.outputs = ast.NewVarSet()
	for _, body := range bodies {
		l.conditions = append(l.conditions, r.nested().block(body))
	}
}

func (r *reader) every(l *line, every *ast.Every) {
	l.outputs, l.operands = ast.NewVarSet(), []*value{r.operand(l, every.Domain)}
	inner := r.nested()
	member := r.child(l.operands[0], schema.EachKey, 0)
	inner.bind(every.Value, member)
	inner.bind(every.Key, computedFrom(member))
	inner.bound.Update(varsIn(ast.Args{every.Key, every.Value}))
	l.conditions = []*block{inner.block(&every.Body)}
}

func (r *reader) call(l *line, terms []*ast.Term) {
	if l.expr.IsEquality() {
		l.operands = []*value{r.operand(l, terms[1]), r.operand(l, terms[2])}
		r.bind(terms[1], l.operands[1])
		r.bind(terms[2], l.operands[0])
		return
	}
	operator := l.expr.Operator()
	arity := min(len(terms)-1, r.compiler.GetArity(operator))
	if arity < 0 {
		arity = len(terms) - 1
	}
	for _, term := range terms[1 : 1+arity] {
		l.operands = append(l.operands, r.operand(l, term))
	}
	var result *value
	if rules := r.compiler.GetRulesExact(operator); len(rules) > 0 {
		ctx := r.context
		ctx.args = l.operands
		l.callee = r.document(operator, rules, ctx)
		result = l.callee.value
	} else {
		l.builtin = ast.BuiltinMap[operator.String()]
		result = r.resultOf(l)
	}
	if output := l.output(); output != nil {
		r.bind(output, result)
	}
}

// resultOf follows a value through the built-ins that only pick from their arguments or join them.
func (r *reader) resultOf(l *line) *value {
	switch {
	case l.calls(ast.ObjectGet):
		found := l.operands[0]
		if keys, isPath := l.expr.Operand(1).Value.(*ast.Array); isPath {
			keys.Foreach(func(key *ast.Term) { found = r.childBy(found, r.valueOf(key)) })
		} else {
			found = r.childBy(found, l.operands[1])
		}
		return union(found, l.operands[2]).madeInexact()
	case l.calls(ast.ObjectUnion, ast.ArrayConcat, ast.Or):
		return union(l.operands[0], l.operands[1], &value{members: &value{}}).madeInexact()
	case l.calls(ast.ObjectRemove, ast.ObjectFilter, ast.ArraySlice, ast.ArrayReverse, ast.Sort):
		return union(l.operands[0], &value{members: &value{}}).madeInexact()
	case l.calls(ast.RegexFind, ast.RegexFindAllStringSubmatch):
		// To take the first match is to ask whether there is one.
		return computedFrom(append(slices.Clip(l.operands), &value{depends: onFreeForm})...)
	default:
		return computedFrom(l.operands...)
	}
}

func (r *reader) childBy(parent, key *value) *value { return r.child(parent, key.asKey(), key.depends) }

// operand gives a term's value, and notes in the line any reference or comprehension that the term is.
func (r *reader) operand(l *line, term *ast.Term) *value {
	switch v := term.Value.(type) {
	case ast.Ref:
		read := r.read(term, v)
		l.reads = append(l.reads, read)
		return read.value()
	case *ast.ArrayComprehension:
		return r.comprehension(l, &v.Body, v.Term)
	case *ast.SetComprehension:
		return r.comprehension(l, &v.Body, v.Term)
	case *ast.ObjectComprehension:
		return r.comprehension(l, &v.Body, v.Key, v.Value)
	default:
		return r.valueOf(term)
	}
}

func (r *reader) comprehension(l *line, body *ast.Body, results ...*ast.Term) *value {
	l.comprehension = r.nested().block(body, results...)
	l.comprehension.depth = 1
	built := collectionOf(l.comprehension.value)
	l.comprehension.eachLine(func(_ *block, inner *line) { built.depends |= computedFrom(inner.operands...).depends })
	return built
}

func (r *reader) valueOf(term *ast.Term) *value {
	if ast.IsConstant(term.Value) {
		return r.constantOf(term)
	}
	built := &value{fields: map[string]*value{}}
	add := func(key string, member *ast.Term) {
		v := r.valueOf(member)
		if built.depends |= v.depends; isLiteral(key) {
			built.fields[key] = v
		} else {
			built.members = union(built.members, v)
		}
	}
	switch v := term.Value.(type) {
	case ast.Var:
		if known := r.vars[v]; known != nil {
			return known
		}
		return &value{computed: true}
	case *ast.Array:
		for i := range v.Len() {
			add(strconv.Itoa(i), v.Elem(i))
		}
	case ast.Set:
		v.Foreach(func(member *ast.Term) { add(schema.SomeKey, member) })
	case ast.Object:
		v.Foreach(func(key, member *ast.Term) { add(r.valueOf(key).asKey(), member) })
	default:
		return r.operand(&line{}, term)
	}
	return built
}

// bind gives a value to each variable in a pattern that has none yet.
func (r *reader) bind(pattern *ast.Term, v *value) {
	switch p := pattern.Value.(type) {
	case ast.Var:
		if !r.bound.Contains(p) {
			r.vars[p] = v
		}
	case *ast.Array:
		for i := range p.Len() {
			r.bind(p.Elem(i), r.child(v, strconv.Itoa(i), 0))
		}
	case ast.Object:
		p.Foreach(func(key, member *ast.Term) { r.bind(member, r.childBy(v, r.valueOf(key))) })
	}
}

func (r *reader) read(term *ast.Term, ref ast.Ref) *read {
	found := &read{term: term, ref: ref, start: 1, values: make([]*value, len(ref)+1), keys: make([]*value, len(ref))}
	switch {
	case ref.HasPrefix(ast.InputRootRef):
		found.values[1] = r.input
	case ref.HasPrefix(ast.DefaultRootRef):
		r.readData(found)
	default:
		found.values[1] = r.valueOf(ref[0])
	}
	for n := 1; n < found.start; n++ {
		if !ref[n].IsGround() && len(ref[n].Vars().Diff(r.bound)) == 0 {
			found.keys[n] = r.valueOf(ref[n])
		}
	}
	found.looped = found.start
	for n := found.start; n < len(ref); n++ {
		parent := found.values[n]
		if len(ref[n].Vars().Diff(r.bound)) == 0 {
			found.keys[n] = r.valueOf(ref[n])
			found.values[n+1] = r.childBy(parent, found.keys[n])
			continue
		}
		member := r.child(parent, schema.EachKey, 0)
		found.values[n+1], found.looped = member, n+1
		// A set's key is its member. Any other key is a name or an index.
		r.bind(ref[n], union(parent.members, computedFrom(member)))
	}
	return found
}

// readData finds whether a reference into data starts at rules, and at which.
func (r *reader) readData(found *read) {
	ref := found.ref
	if slices.ContainsFunc(r.replacedData, func(target ast.Ref) bool {
		return ref.HasPrefix(target) || target.HasPrefix(ref.GroundPrefix())
	}) {
		found.values[1] = &value{computed: true, depends: onFreeForm}
	} else {
		found.values[1] = r.data
	}

	byPath := map[string][]*ast.Rule{}
	for _, rule := range r.compiler.GetRulesDynamicWithOpts(ref, ast.RulesOptions{}) {
		if path := pathOf(rule).GroundPrefix().String(); len(rule.Head.Args) == 0 && !r.elses[rule] {
			byPath[path] = append(byPath[path], rule)
		}
	}
	ctx := r.context
	ctx.args = nil
	var values []*value
	for _, name := range slices.Sorted(maps.Keys(byPath)) {
		d := r.document(pathOf(byPath[name][0]).GroundPrefix(), byPath[name], ctx)
		found.helpers, found.start = append(found.helpers, d), max(found.start, min(len(d.path), len(ref)))
		values = append(values, d.value)
	}
	switch {
	case len(values) == 0:
	case slices.ContainsFunc(found.helpers, func(d *document) bool { return len(d.path) != found.start }):
		found.values[found.start] = computedFrom(values...) // a package, or rules of several shapes
	default:
		found.values[found.start] = union(values...)
	}
}

// replace applies a `with` to the context.
func (r *reader) replace(with *ast.With) {
	target, _ := with.Target.Value.(ast.Ref)
	switch {
	case target.HasPrefix(ast.DefaultRootRef):
		r.replacedData = append(slices.Clip(r.replacedData), target)
	case target.HasPrefix(ast.InputRootRef):
		replacement := r.valueOf(with.Value)
		for _, key := range slices.Backward(target[1:]) {
			name := r.valueOf(key).asKey()
			replacement = &value{fields: map[string]*value{name: replacement}, depends: replacement.depends}
		}
		if len(target) > 1 {
			replacement = union(r.input, replacement).madeInexact()
		}
		r.input, r.replacesInput = replacement, true
	}
}

func varsIn(node any) ast.VarSet {
	vars := ast.NewVarSet()
	ast.WalkVars(node, func(v ast.Var) bool { vars.Add(v); return false })
	return vars
}

func isVar(term *ast.Term) bool {
	_, ok := term.Value.(ast.Var)
	return ok
}
