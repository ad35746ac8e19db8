package analysis

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/assent-pdp/assent/pdp/internal/call"
	"github.com/assent-pdp/assent/pdp/internal/policy/source"
)

// inputKeys are the keys of the parts of input whose shape is fixed. A string or a list has none.
var inputKeys = map[string][]string{
	"input":          {"runner", "actor", "tool", "resource", "args", "state", "reviewer"},
	"input.runner":   {"id", "groups"},
	"input.actor":    {"id", "on_behalf_of", "roles", "attributes"},
	"input.reviewer": {"id", "groups"},
}

// emptyInput is what each value in input is when a call does not give it.
var emptyInput = map[string]string{
	"input.tool": `""`, "input.resource": `""`, "input.args": "{}", "input.state": "{}",
	"input.runner.id": `""`, "input.runner.groups": "[]", "input.reviewer.id": `""`, "input.reviewer.groups": "[]",
	"input.actor.id": `""`, "input.actor.on_behalf_of": `""`, "input.actor.roles": "[]", "input.actor.attributes": "{}",
}

var reviewerRef = ast.MustParseRef("input.reviewer")

// replacements knows where a `with` puts other values in place of input or data.
type replacements struct {
	inRule map[*ast.Rule][]ast.Ref
	inTerm map[*ast.Term][]ast.Ref
}

func findReplacements(compiler *ast.Compiler) replacements {
	r := replacements{map[*ast.Rule][]ast.Ref{}, map[*ast.Term][]ast.Ref{}}
	for _, module := range compiler.Modules {
		ast.WalkExprs(module, func(expr *ast.Expr) bool {
			for _, with := range expr.With {
				if target := asRef(with.Target); target != nil {
					r.add(compiler, expr, with, target)
				}
			}
			return false
		})
	}
	return r
}

func (r replacements) add(compiler *ast.Compiler, expr *ast.Expr, with *ast.With, target ast.Ref) {
	var called []*ast.Rule
	ast.WalkTerms(expr, func(term *ast.Term) bool {
		r.inTerm[term] = append(r.inTerm[term], target)
		if ref := asRef(term); term != with.Target && len(ref) > 1 && ref.HasPrefix(ast.DefaultRootRef) {
			called = append(called, compiler.GetRulesDynamicWithOpts(ref, ast.RulesOptions{})...)
		}
		return false
	})
	for rule := range reachedFrom(compiler, called) {
		r.inRule[rule] = append(r.inRule[rule], target)
	}
}

// cover reports whether what a term in a rule refers to may be, lie in or hold a replacement.
func (r replacements) cover(rule *ast.Rule, term *ast.Term, ref ast.Ref) bool {
	return slices.ContainsFunc(slices.Concat(r.inRule[rule], r.inTerm[term]), func(target ast.Ref) bool {
		return ref.HasPrefix(target) || target.HasPrefix(ref.GroundPrefix())
	})
}

// checkReferences refuses a path into input or data that leads nowhere, and so keeps its rule from ever holding.
func (l *loader) checkReferences(compiler *ast.Compiler) {
	replaced, atVote := findReplacements(compiler), reachedFromContract(compiler, Ineligible)
	aliases := ruleAliases(compiler.Modules)
	fixed := fixedAliases(compiler, aliases)
	for rule := range reachedFromContract(compiler, contractRules...) {
		alone := *rule
		alone.Else = nil
		name := contractName(rule)
		hasReviewer := atVote[rule] && (name == "" || name == Ineligible)
		ast.WalkTerms(&alone, func(term *ast.Term) bool {
			at := cmp.Or(term.Location, rule.Location)
			switch ref, ok := term.Value.(ast.Ref); {
			case !ok || replaced.cover(rule, term, ref):
			case ref.HasPrefix(reviewerRef) && !hasReviewer:
				l.Problems.AddAt(
					at,
					"input.reviewer exists only in ineligible, so this cannot hold: move the test there, "+
						"or name who may approve in a review's approvers",
				)
			case ref.HasPrefix(ast.InputRootRef):
				l.checkInputPath(at, staticKeys(ref))
			case ref.HasPrefix(ast.DefaultRootRef) && !l.BrokenData:
				l.checkDataPath(at, staticKeys(ref), compiler.RuleTree.Child(ast.DefaultRootDocument.Value))
			}
			return false
		})
		if !slices.ContainsFunc(
			replaced.inRule[rule],
			func(target ast.Ref) bool { return target.HasPrefix(ast.InputRootRef) },
		) {
			l.checkPresenceTests(newScope(&alone, fixed))
			l.checkSecretTests(newScope(&alone, aliases))
		}
	}
	l.checkSchemaNames(compiler, aliases)
}

func (l *loader) checkInputPath(at *ast.Location, keys call.Path) {
	path := call.Path{"input"}
	for _, key := range keys {
		known, fixed := inputKeys[path.String()]
		empty := emptyInput[path.String()]
		switch path = append(path, key); {
		case fixed && !slices.Contains(known, key):
			l.Problems.AddAt(at, "%v never exists, so this cannot hold: %s", path, source.Suggest(key, known))
		case empty == "[]":
			l.Problems.AddAt(at, "%v never exists, so this cannot hold: write `%q in %v`", path, key,
				path[:len(path)-1])
		case empty == `""`:
			l.Problems.AddAt(at, "%v never exists, so this cannot hold: %v is a string", path, path[:len(path)-1])
		}
	}
}

func (l *loader) checkDataPath(at *ast.Location, keys call.Path, rules *ast.TreeNode) {
	object := l.Data
	for i, key := range keys {
		value, inData := object[key]
		var child *ast.TreeNode
		if rules != nil {
			child = rules.Child(ast.String(key))
		}
		if child != nil && len(child.Values) > 0 {
			return
		}
		if !inData && child == nil {
			known := slices.Sorted(maps.Keys(object))
			if rules != nil {
				for _, name := range rules.Sorted {
					known = append(known, strings.Trim(name.String(), `"`))
				}
			}
			l.Problems.AddAt(at, "data.%v does not exist, so this cannot hold: %s", keys[:i+1],
				l.adviseOnData(keys, i, known))
			return
		}
		object, _ = value.(call.Object)
		rules = child
	}
}

// adviseOnData says what to do about a path whose key at index missing is not among those known there.
func (l *loader) adviseOnData(keys call.Path, missing int, known []string) string {
	if meant := source.Nearest(keys[missing], known); meant != "" {
		return "did you mean " + meant + "? If not, add it to a data file"
	}
	for _, key := range slices.Backward(keys[missing:]) {
		if found := findKey(l.Data, key); found != nil {
			file, _ := l.Locate(found)
			return "did you mean data." + found.String() + ", from " + file + "? A data file's folder is part of " +
				"the path, and its name is not"
		}
	}
	if missing == 0 {
		return "add it to a data file, empty if need be, or add the package that defines it"
	}
	return "add it to a data file, or if it is optional, " +
		"read it with object.get(data." + keys[:missing].String() + ", …)"
}

// findKey gives the shortest path in the data, outside the schemas, that ends in key.
func findKey(data call.Object, key string) call.Path {
	for queue := []call.Path{nil}; len(queue) > 0; queue = queue[1:] {
		value, _ := queue[0].In(data)
		object, _ := value.(call.Object)
		if _, found := object[key]; found {
			return append(queue[0], key)
		}
		for _, name := range slices.Sorted(maps.Keys(object)) {
			if _, nested := object[name].(call.Object); nested && (queue[0] != nil || name != "schemas") {
				queue = append(queue, slices.Concat(queue[0], call.Path{name}))
			}
		}
	}
	return nil
}
