package analysis

import (
	"maps"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/assent-pdp/assent/pdp/internal/call"
)

// `budgets` is a set, so a rule that charges for each of the items [90, 90, 90] would charge 90 once.
// Each entry that a loop makes is therefore given its place in that loop, under this key.
const placeKey = "\x00place"

// placedVar holds an entry once it has its place.
const placedVar = ast.Var("__placed__")

// keepEqualCharges is a stage of the compiler, after it has put each body in the order of evaluation.
var keepEqualCharges = ast.CompilerStageDefinition{
	Name:       "KeepEqualCharges",
	MetricName: "keep_equal_charges",
	Stage: func(c *ast.Compiler) *ast.Error {
		for _, rule := range c.GetRulesExact(RulePath(Budgets)) {
			if place := loopsBehindHead(c, rule); len(place) > 0 {
				placed := ast.NewTerm(placedVar).SetLocation(rule.Location)
				union := ast.ObjectUnion.Expr(rule.Head.Key,
					ast.ObjectTerm(ast.Item(ast.StringTerm(placeKey), ast.ArrayTerm(place...))), placed)
				rule.Body.Append(union.SetLocation(rule.Location))
				rule.Head.Key = placed.Copy()
			}
		}
		return nil
	},
}

// loopsBehindHead gives the index of each loop whose member goes into the entry. One that only tests
// something, such as the actor's roles, makes no more charges however often it holds.
func loopsBehindHead(c *ast.Compiler, rule *ast.Rule) (indexes []*ast.Term) {
	if rule.Head.Key == nil {
		return nil
	}
	bound := ast.ReservedVars.Copy()
	outputs := make([]ast.VarSet, len(rule.Body))
	for i, expr := range rule.Body {
		outputs[i] = ast.OutputVarsFromExpr(c, expr, bound).Diff(bound)
		bound.Update(outputs[i])
	}

	needed := rule.Head.Key.Vars()
	for i, expr := range slices.Backward(rule.Body) {
		if len(outputs[i].Intersect(needed)) == 0 {
			continue
		}
		needed.Update(expr.Vars(ast.VarVisitorParams{}))
		ast.WalkRefs(expr, func(ref ast.Ref) bool {
			for _, v := range ref.OutputVars().Intersect(outputs[i]).Sorted() {
				indexes = append(indexes, ast.NewTerm(v).SetLocation(rule.Location))
			}
			return false
		})
	}
	return indexes
}

// WithoutPlace gives an entry of `budgets` as its author wrote it.
func WithoutPlace(value any) any {
	entry, _ := value.(call.Object)
	if _, placed := entry[placeKey]; !placed {
		return value
	}
	entry = maps.Clone(entry)
	delete(entry, placeKey)
	return entry
}
