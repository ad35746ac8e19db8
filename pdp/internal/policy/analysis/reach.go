package analysis

import (
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/assent-pdp/assent/pdp/internal/policy/source"
)

// reachedFrom gives some rules, their else branches, and all that they use.
func reachedFrom(compiler *ast.Compiler, start []*ast.Rule) map[*ast.Rule]bool {
	reached := map[*ast.Rule]bool{}
	var reach func(*ast.Rule)
	reach = func(rule *ast.Rule) {
		for ; rule != nil && !reached[rule]; rule = rule.Else {
			reached[rule] = true
			for dependency := range compiler.Graph.Dependencies(rule) {
				reach(dependency.(*ast.Rule))
			}
		}
	}
	for _, rule := range start {
		reach(rule)
	}
	return reached
}

func reachedFromContract(compiler *ast.Compiler, names ...string) map[*ast.Rule]bool {
	var start []*ast.Rule
	for _, module := range compiler.Modules {
		for _, rule := range module.Rules {
			if slices.Contains(names, contractName(rule)) {
				start = append(start, rule)
			}
		}
	}
	return reachedFrom(compiler, start)
}

// checkReached refuses a rule that looks as if it takes part in decisions and does not.
func (l *loader) checkReached(compiler *ast.Compiler) {
	reached := reachedFromContract(compiler, contractRules...)
	for _, module := range compiler.Modules {
		for _, rule := range module.Rules {
			if !reached[rule] {
				l.reportUnreached(rule)
			}
		}
	}
}

// otherWords are what other systems call the contract's rules.
var otherWords = map[string]string{
	"allowed": Allow, "permit": Allow, "denied": Deny, "denies": Deny, "denials": Deny,
	"forbid": Deny, "violation": Deny, "violations": Deny, "needs_review": Review,
	"require_approval": Review, "requires_approval": Review,
}

func (l *loader) reportUnreached(rule *ast.Rule) {
	pkg, name := rule.Module.Package, rule.Head.Ref()[0].String()
	keys := staticKeys(pathOf(rule))
	if last := keys[len(keys)-1]; slices.Contains(contractRules, last) {
		name = last
	}
	meant := otherWords[name]
	if meant == "" {
		meant = source.Nearest(name, contractRules)
	}
	var fix string
	switch {
	case meant == name:
		fix = "Assent reads " + name + " only in `package assent`: move it there, or use it from a rule there"
	case !strings.EqualFold(keys[0], "assent"):
		return // a library may hold rules that this policy does not use
	case strings.HasPrefix(name, "test_"):
		fix = "move tests to a file whose name ends in _test.rego"
	case meant != "":
		fix = "did you mean " + meant + " in `package assent`?"
	default:
		fix = "use it from one of " + strings.Join(contractRules, ", ") + ", or remove it"
	}
	l.Problems.AddAt(rule.Location, "%v in `%v` is never used, so it decides nothing: %s", rule.Head.Ref(), pkg, fix)
}

// checkTestFiles refuses a rule of the contract among the tests, where it would pass them and decide nothing.
func (l *loader) checkTestFiles() {
	for _, module := range l.Tests {
		for _, rule := range module.Rules {
			if contract := contractName(rule); contract != "" {
				l.Problems.AddAt(rule.Location, "%s is in a file of tests, so it decides nothing: "+
					"move it to a file whose name does not end in _test.rego", contract)
			}
		}
	}
}
