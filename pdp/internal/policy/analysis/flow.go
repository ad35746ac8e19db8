package analysis

import (
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
)

// names says what the names in parsed rules stand for, before the compiler has resolved them.
type names struct {
	rules   map[string][]*ast.Rule // by the fixed start of their path
	globals map[string]ast.VarSet  // the names of each package's rules
}

func newNames(modules map[string]*ast.Module) names {
	n := names{rules: map[string][]*ast.Rule{}, globals: map[string]ast.VarSet{}}
	for _, module := range modules {
		pkg := module.Package.Path.String()
		if n.globals[pkg] == nil {
			n.globals[pkg] = ast.NewVarSet()
		}
		for _, rule := range module.Rules {
			path := pathOf(rule).GroundPrefix().String()
			n.rules[path] = append(n.rules[path], rule)
			n.globals[pkg].Update(rule.Head.Ref()[0].Vars())
		}
	}
	return n
}

// resolve spells out a reference from input or data. It gives nil for a variable or a built-in.
func (n names) resolve(module *ast.Module, ref ast.Ref) ast.Ref {
	root, _ := ref[0].Value.(ast.Var)
	if ast.RootDocumentNames.Contains(ref[0]) {
		return ref
	}
	for _, imported := range module.Imports {
		if path := asRef(imported.Path); imported.Name() == root && ast.RootDocumentNames.Contains(path[0]) {
			return path.Concat(ref[1:])
		}
	}
	if n.globals[module.Package.Path.String()].Contains(root) {
		return module.Package.Path.Extend(ref)
	}
	return nil
}

// rulesAt gives the rules whose values or members a reference yields.
func (n names) rulesAt(ref ast.Ref) (found []*ast.Rule) {
	if !ref.HasPrefix(ast.DefaultRootRef) {
		return nil
	}
	if rules := n.rules[ref.GroundPrefix().String()]; rules != nil || ref.IsGround() {
		return rules
	}
	for _, rules := range n.rules { // as in data.checks[_].deny
		path := pathOf(rules[0]).GroundPrefix()
		if len(path) <= len(ref) &&
			slices.EqualFunc(path, ref[:len(path)], func(a, b *ast.Term) bool { return !b.IsGround() || a.Equal(b) }) {
			found = append(found, rules...)
		}
	}
	return found
}

// asRef gives a reference, or a name as one; otherwise nil.
func asRef(term *ast.Term) ast.Ref {
	if _, isName := term.Value.(ast.Var); isName {
		return ast.Ref{term}
	}
	ref, _ := term.Value.(ast.Ref)
	return ref
}

// flow tells a rule's conditions from the lines that only build its result.
type flow struct {
	names
	rule        *ast.Rule
	locals      ast.VarSet
	bindings    []binding // for each line
	conditional bool      // some line is a test, and no mere binding
}

// binding is a line that gives a variable a value, or each member of one.
type binding struct {
	name        ast.Var // empty if the line is no binding
	value       *ast.Term
	eachMember  bool
	buildsAlone bool // no condition uses the variable, and the line is no condition itself
}

func (n names) flowOf(rule *ast.Rule) *flow {
	f := &flow{names: n, rule: rule, locals: declaredIn(rule.Body)}
	f.locals.Update(rule.Head.Args.Vars())
	for _, expr := range rule.Body {
		b := f.bindingIn(expr)
		_, declares := expr.Terms.(*ast.SomeDecl)
		isTrue := expr.Equal(ast.NewExpr(ast.BooleanTerm(true)))
		f.bindings, f.conditional = append(f.bindings, b), f.conditional || b.name == "" && !declares && !isTrue
	}
	return f
}

func (f *flow) bindingIn(expr *ast.Expr) binding {
	if expr.Negated || len(expr.With) > 0 {
		return binding{}
	}
	bind := func(target, value *ast.Term, eachMember bool) binding {
		if name, ok := target.Value.(ast.Var); ok && !name.IsWildcard() && f.resolve(ast.Ref{target}) == nil {
			return binding{name: name, value: value, eachMember: eachMember}
		}
		return binding{}
	}
	switch terms := expr.Terms.(type) {
	case *ast.SomeDecl:
		if in, ok := terms.Symbols[0].Value.(ast.Call); ok {
			return bind(in[len(in)-2], in[len(in)-1], true)
		}
	case *ast.Term: // problems[message]
		if ref, ok := terms.Value.(ast.Ref); ok && len(ref) > 1 && !f.givenElsewhere(ref[len(ref)-1], expr) {
			return bind(ref[len(ref)-1], ast.NewTerm(ref[:len(ref)-1]), true)
		}
	}
	if expr.IsAssignment() {
		return bind(expr.Operand(0), expr.Operand(1), false)
	}
	for side := 0; expr.IsEquality() && side < 2; side++ {
		if b := bind(expr.Operand(side), expr.Operand(1-side), false); b.name != "" &&
			!f.givenElsewhere(expr.Operand(side), expr) {
			return b
		}
	}
	return binding{}
}

// givenElsewhere reports whether an argument, or a line other than this one, could give a variable its value.
func (f *flow) givenElsewhere(variable *ast.Term, line *ast.Expr) bool {
	name, _ := variable.Value.(ast.Var)
	return f.rule.Head.Args.Vars().Contains(name) ||
		slices.ContainsFunc(f.rule.Body, func(expr *ast.Expr) (gives bool) {
			if expr == line || expr.Negated || onlyDeclares(expr) {
				return false
			}
			ast.WalkRefs(expr, func(ref ast.Ref) bool {
				gives = gives || ref.OutputVars().Contains(name)
				return gives
			})
			return gives || declaredIn(ast.Body{expr}).Contains(name) ||
				expr.IsEquality() && (expr.Operand(0).Equal(variable) || expr.Operand(1).Equal(variable))
		})
}

func onlyDeclares(expr *ast.Expr) bool {
	some, ok := expr.Terms.(*ast.SomeDecl)
	return ok && asRef(some.Symbols[0]) != nil
}

func (f *flow) resolve(ref ast.Ref) ast.Ref {
	if root, _ := ref[0].Value.(ast.Var); f.locals.Contains(root) {
		return nil
	}
	return f.names.resolve(f.rule.Module, ref)
}

// findBuilders marks the lines that build the result, and gives the variables that the result uses
// and no condition tests.
func (f *flow) findBuilders() (untested ast.VarSet) {
	for i, b := range f.bindings {
		f.bindings[i].buildsAlone = b.name != "" && !b.eachMember && !f.iterates(i) && f.promises(b.value)
	}
	for settled := false; !settled; {
		used, tested := varsIn(*resultOf(f.rule)), ast.NewVarSet()
		for _, key := range f.rule.Head.Ref()[1:] {
			tested.Update(varsIn(key))
		}
		for i, b := range f.bindings {
			switch expr := f.rule.Body[i]; {
			case b.buildsAlone:
				used.Update(varsIn(b.value))
			case !onlyDeclares(expr):
				tested.Update(varsIn(expr).Diff(ast.NewVarSet(b.name)))
			}
		}
		untested, settled = used.Diff(tested), true
		for i, b := range f.bindings {
			if b.buildsAlone && !untested.Contains(b.name) {
				f.bindings[i].buildsAlone, settled = false, false
			}
		}
	}
	return untested
}

func varsIn(node any) ast.VarSet {
	vars := ast.NewVarSet()
	ast.WalkVars(node, func(v ast.Var) bool { vars.Add(v); return false })
	return vars
}

// iterates reports whether a line is what gives an index its values, as xs[i] may.
func (f *flow) iterates(line int) (iterates bool) {
	ast.WalkTerms(f.bindings[line].value, func(term *ast.Term) bool {
		if ref, ok := term.Value.(ast.Ref); ok {
			for name := range ref.OutputVars() {
				index := ast.NewTerm(name)
				iterates = iterates ||
					!name.IsWildcard() && f.resolve(ast.Ref{index}) == nil &&
						!f.givenElsewhere(index, f.rule.Body[line])
			}
		}
		return ast.IsComprehension(term.Value)
	})
	return iterates
}

// promises reports whether the author counts on a value being there. If not, binding it is the
// condition "if there is one": a lookup in a table, a function that may have no answer, or a field
// in a rule that tests nothing else.
func (f *flow) promises(value *ast.Term) bool {
	if ref := asRef(value); ref != nil {
		return f.conditional && ref.IsGround() && f.inInput(ref, len(f.bindings))
	}
	call, isCall := value.Value.(ast.Call)
	if !isCall {
		_, isObject := value.Value.(ast.Object)
		return isObject || f.conditional || f.readsInput(value)
	}
	if function := f.resolve(asRef(call[0])); function != nil {
		return slices.ContainsFunc(f.rulesAt(function), alwaysAnswers)
	}
	switch call[0].String() {
	case ast.Sprintf.Name, ast.Concat.Name:
		return true
	case ast.Max.Name, ast.Min.Name:
		return false
	default:
		return f.conditional || f.readsInput(value)
	}
}

// inInput reports whether a reference starts in input, or at a variable that an earlier line took from it.
func (f *flow) inInput(ref ast.Ref, before int) bool {
	for i, b := range f.bindings[:before] {
		if b.name != "" && ref[0].Value.Compare(b.name) == 0 {
			source := asRef(b.value)
			return source != nil && f.inInput(source, i)
		}
	}
	return f.resolve(ref).HasPrefix(ast.InputRootRef)
}

func (f *flow) readsInput(value *ast.Term) (reads bool) {
	ast.WalkRefs(value, func(ref ast.Ref) bool {
		reads = reads || ref.IsGround() && f.resolve(ref).HasPrefix(ast.InputRootRef)
		return true // a key, as in data.tools[input.tool], belongs to the lookup
	})
	return reads
}

// alwaysAnswers reports whether a function builds a value from any arguments, on no condition.
func alwaysAnswers(function *ast.Rule) bool {
	for function.Else != nil {
		function = function.Else
	}
	return function.Head.Value != nil && asRef(function.Head.Value) == nil &&
		function.Body.Equal(ast.NewBody(ast.NewExpr(ast.BooleanTerm(true)))) &&
		len(function.Head.Args.Vars()) == len(function.Head.Args) &&
		!slices.ContainsFunc(function.Head.Args, func(arg *ast.Term) bool { return asRef(arg) == nil })
}

// sources gives the rules whose values this one passes on, as `some entry in problems` does.
func (f *flow) sources(untested ast.VarSet) (rules []*ast.Rule) {
	var from func(*ast.Term)
	from = func(value *ast.Term) {
		call, isCall := value.Value.(ast.Call)
		switch {
		case isCall && call[0].String() == ast.Or.Name:
			from(call[1])
			from(call[2])
		case isCall:
			from(call[0])
		case asRef(value) != nil:
			rules = append(rules, f.rulesAt(f.resolve(asRef(value)))...)
		}
	}
	result := *resultOf(f.rule)
	if ref := asRef(result); ref != nil && !ref.IsGround() {
		from(result)
	}
	for _, b := range f.bindings {
		if b.name != "" && !b.buildsAlone && (untested.Contains(b.name) || result.Value.Compare(b.name) == 0) {
			from(b.value)
		}
	}
	return rules
}

func resultOf(rule *ast.Rule) **ast.Term {
	if rule.Head.RuleKind() == ast.MultiValue {
		return &rule.Head.Key
	}
	return &rule.Head.Value
}
