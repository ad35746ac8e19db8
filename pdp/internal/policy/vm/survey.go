package vm

import (
	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/ir"
)

// survey holds what the plan no longer says about the rules that it was made from. Taking it declines a policy
// that uses a construct whose plan does not always mean what the interpreter does.
type survey struct {
	compiler *ast.Compiler
	// planned holds the documents that the plan computes with one function each.
	planned map[*ast.TreeNode]bool
	// grouping holds the comprehensions that the interpreter runs once for all values of their outer variables.
	grouping map[position]bool
	// indexed holds the comparisons that the interpreter's index makes before it starts their rule.
	indexed map[position]bool
	// replacesData says that some `with` changes the base data.
	replacesData bool
}

type position struct {
	file     string
	row, col int
}

func positionOf(loc *ast.Location) position {
	if loc == nil {
		return position{}
	}
	return position{loc.File, loc.Row, loc.Col}
}

// plannedAt is positionOf for a statement of the plan.
func (c *compiler) plannedAt(stmt ir.Stmt) position {
	loc := stmt.GetLocation()
	if loc.Row == 0 {
		return position{}
	}
	return position{c.static.Files[loc.File].Value, loc.Row, loc.Col}
}

func takeSurvey(compiler *ast.Compiler, data map[string]any, query ast.Body, plan *ir.Policy) *survey {
	s := &survey{compiler: compiler, planned: map[*ast.TreeNode]bool{}, grouping: map[position]bool{}, indexed: map[position]bool{}}
	if _, ok := data[string(ast.SystemDocumentKey)]; ok || compiler.RuleTree.Find(ast.MustParseRef("data.system")) != nil {
		panic(doubt("data.system exists, and only the interpreter hides it"))
	}
	var rules []*ast.Rule
	for _, fn := range plan.Funcs.Funcs {
		document := documentOf(fn)
		s.planned[compiler.RuleTree.Find(document)] = true
		for _, rule := range compiler.GetRulesWithPrefix(document) {
			if losesEmptyValue(rule, document) {
				panic(doubt("%v: the rule gives part of %v even when its body fails", rule.Location, document))
			}
			rules = append(rules, rule)
		}
	}
	visitor := ast.NewGenericVisitor(s.visit)
	visitor.Walk(query)
	for _, rule := range rules {
		s.noteIndexed(rule.Body)
		ast.WalkRules(rule, func(branch *ast.Rule) bool {
			visitor.Walk(branch.Head)
			visitor.Walk(branch.Body)
			return false
		})
	}
	return s
}

// losesEmptyValue reports whether the plan, which folds rule into the object at document, drops what the interpreter
// puts there when the body fails: a default, an else, an empty set or an empty object.
func losesEmptyValue(rule *ast.Rule, document ast.Ref) bool {
	ref := rule.Ref()
	fixedKeys := len(ref.GroundPrefix()) - len(document)
	if fixedKeys == 0 {
		return false
	}
	return fixedKeys > 1 || !ref.IsGround() || rule.Head.RuleKind() == ast.MultiValue || rule.Default || rule.Else != nil
}

// noteIndexed finds the plainest form that the interpreter indexes: input.a.b == "text", where the rule says nothing
// else about that value.
func (s *survey) noteIndexed(body ast.Body) {
	// OPA indexes no rule that prints or names a test case.
	prints := false
	ast.WalkRefs(body, func(ref ast.Ref) bool {
		prints = prints || ref.Equal(ast.InternalPrint.Ref()) || ref.Equal(ast.InternalTestCase.Ref())
		return prints
	})
	if prints {
		return
	}
	for _, expr := range body {
		if !expr.IsEquality() || expr.Negated || len(expr.With) > 0 || expr.Location == nil {
			continue
		}
		a, b := expr.Operand(0).Value, expr.Operand(1).Value
		if _, isText := a.(ast.String); isText {
			a, b = b, a
		}
		ref, _ := a.(ast.Ref)
		if _, isText := b.(ast.String); !isText || !ref.HasPrefix(ast.InputRootRef) || len(ref.StringPrefix()) < len(ref) {
			continue
		}
		mentions := 0
		ast.WalkRefs(body, func(other ast.Ref) bool {
			if ref.HasPrefix(other.GroundPrefix()) {
				mentions++
			}
			return false
		})
		if mentions == 1 {
			s.indexed[positionOf(expr.Location)] = true
		}
	}
}

func (s *survey) visit(node any) bool {
	switch node := node.(type) {
	case *ast.Expr:
		s.checkExpr(node)
	case *ast.With:
		s.checkWith(node)
	case *ast.Term:
		if ref, ok := node.Value.(ast.Ref); ok && s.rangesOverRules(ref) {
			panic(doubt("%v: %v picks among rules with a variable", node.Location, ref))
		}
		if s.compiler.ComprehensionIndex(node) != nil {
			s.grouping[positionOf(node.Location)] = true
		}
	}
	return false
}

func (s *survey) checkExpr(expr *ast.Expr) {
	if term, ok := expr.Terms.(*ast.Term); ok {
		// The plan takes such a term as true without evaluating it, and so misses its errors.
		if _, isRef := term.Value.(ast.Ref); !isRef && (ast.ContainsRefs(term) || ast.ContainsComprehensions(term)) {
			panic(doubt("%v: a collection stands alone as a condition", expr.Location))
		}
	}
	if !expr.IsCall() {
		return
	}
	// The interpreter skips the branches whose value cannot match a given output, and so reaches later ones.
	node, operands := s.compiler.RuleTree.Find(expr.Operator()), expr.Operands()
	if node == nil || len(node.Values) == 0 || len(operands) == len(node.Values[0].Head.Args) {
		return
	}
	if output, ok := operands[len(operands)-1].Value.(ast.Var); ok && output.IsGenerated() {
		return
	}
	for _, rule := range node.Values {
		if rule.Default || rule.Else != nil {
			panic(doubt("%v: a function with a default or an else is given its output as an argument", expr.Location))
		}
	}
}

func (s *survey) checkWith(with *ast.With) {
	target, _ := with.Target.Value.(ast.Ref)
	switch {
	case target.HasPrefix(ast.InputRootRef):
	case target.HasPrefix(ast.DefaultRootRef) && !s.touchesRules(target):
		s.replacesData = true
	default:
		panic(doubt("%v: `with` replaces a rule or a function", with.Location))
	}
}

// touchesRules reports whether a rule lies at, above or beneath ref.
func (s *survey) touchesRules(ref ast.Ref) bool {
	return s.compiler.RuleTree.Find(ref) != nil || len(s.compiler.GetRulesForVirtualDocument(ref)) > 0
}

// rangesOverRules reports whether ref has a variable where packages or rules are named. The plan visits those in
// another order than the interpreter, and loses track of a negation around them.
func (s *survey) rangesOverRules(ref ast.Ref) bool {
	if !ref.HasPrefix(ast.DefaultRootRef) {
		return false
	}
	node := s.compiler.RuleTree.Find(ref[:1])
	for _, key := range ref[1:] {
		if node == nil || s.planned[node] {
			return false
		}
		if !key.IsGround() {
			return true
		}
		if !ast.IsScalar(key.Value) {
			return false
		}
		node = node.Child(key.Value)
	}
	return false
}

// agree reports whether every rule of a document gives one constant value. Then the interpreter stops at the first
// that holds, and never meets the errors beyond it.
func (s *survey) agree(document ast.Ref) bool {
	var value *ast.Term
	for _, rule := range s.compiler.GetRulesWithPrefix(document) {
		for branch := rule; branch != nil && !branch.Default; branch = branch.Else {
			head := branch.Head.Value
			if head == nil || !ast.IsConstant(head.Value) || value != nil && value.String() != head.String() {
				return false
			}
			value = head
		}
	}
	return true
}
