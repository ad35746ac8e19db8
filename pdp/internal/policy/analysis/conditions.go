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

// fixedAliases keeps the rules that name a part of input on no condition.
func fixedAliases(compiler *ast.Compiler, aliases map[string]ast.Ref) map[string]ast.Ref {
	fixed := maps.Clone(aliases)
	maps.DeleteFunc(fixed, func(path string, _ ast.Ref) bool {
		ref, err := ast.ParseRef(path)
		if err != nil {
			return true
		}
		rules := compiler.GetRulesExact(ref)
		return len(rules) != 1 || slices.ContainsFunc(rules[0].Body, func(expr *ast.Expr) bool {
			term, _ := expr.Terms.(*ast.Term)
			return !ast.BooleanTerm(true).Equal(term) &&
				(!expr.IsEquality() || !expr.Operand(0).Equal(rules[0].Head.Value))
		})
	})
	// A rule that names a conditional one is conditional too.
	for known := -1; known != len(fixed); {
		known = len(fixed)
		maps.DeleteFunc(fixed, func(path string, _ ast.Ref) bool {
			rule := compiler.GetRulesExact(ast.MustParseRef(path))[0]
			return newScope(rule, fixed).resolve(rule.Head.Value) == nil
		})
	}
	return fixed
}

func comparesEqual(expr *ast.Expr) bool {
	return len(expr.Operands()) >= 2 &&
		(expr.IsEquality() || expr.Operator().Equal(ast.Equal.Ref()) || expr.Operator().Equal(ast.NotEqual.Ref()))
}

// checkPresenceTests refuses to ask whether a key is there, if it always is. In Rego "" and [] are true.
func (l *loader) checkPresenceTests(s *scope) {
	ast.WalkExprs(s.rule, func(expr *ast.Expr) bool {
		tested, _ := expr.Terms.(*ast.Term)
		for side := 0; side < 2 && comparesEqual(expr); side++ {
			if other := expr.Operand(1 - side); other.Equal(ast.NullTerm()) || other.Equal(ast.BooleanTerm(false)) {
				tested = expr.Operand(side)
			}
		}
		if tested == nil || len(expr.With) > 0 || s.resolve(tested) == nil {
			return false
		}
		if path := s.resolve(tested).String(); emptyInput[path] != "" {
			l.Problems.AddAt(
				cmp.Or(expr.Location, s.rule.Location),
				"%s is always there, and is %s when not given, so this test has only one answer: "+
					"write `%[1]s == %[2]s` or `%[1]s != %[2]s`",
				path,
				emptyInput[path],
			)
		}
		return false
	})
}

// contentTests are the built-ins, or their families, that look into a value.
var contentTests = strings.Fields(
	`lt lte gt gte internal.member_2 startswith endswith contains indexof indexof_n count lower upper
	split substring replace trim trim_left trim_right trim_prefix trim_suffix trim_space to_number
	regex glob strings net base64 base64url io semver json.unmarshal urlquery`,
)

func testsContent(expr *ast.Expr) bool {
	if !expr.IsCall() {
		return false
	}
	name := expr.Operator().String()
	family, _, _ := strings.Cut(name, ".")
	return slices.Contains(contentTests, name) || slices.Contains(contentTests, family)
}

// checkSecretTests refuses a test of what a secret holds, since rules see only its hash.
func (l *loader) checkSecretTests(s *scope) {
	refuse := func(path call.Path, at *ast.Location) {
		l.Problems.AddAt(
			cmp.Or(at, s.rule.Location),
			"input.%v is a secret, so rules see only its hash and cannot test what it holds: test it in its schema, "+
				"as with pattern or not",
			path,
		)
	}
	tools := s.tools()
	for _, read := range s.reads() {
		if path := l.secretAt(read.ref, tools); path != nil && len(path) < len(read.ref)-1 {
			refuse(path, read.at)
		}
	}
	ast.WalkExprs(s.rule, func(expr *ast.Expr) bool {
		for i, operand := range expr.Operands() {
			tested := testsContent(expr)
			if i < 2 && comparesEqual(expr) { // two secrets can be compared, and one can be given a name
				other := expr.Operand(1 - i)
				tested = ast.IsConstant(other.Value) ||
					asRef(other).HasPrefix(ast.DefaultRootRef) && s.resolve(other) == nil
			}
			if !tested || len(expr.With) > 0 {
				continue
			}
			if path := l.secretAt(s.resolve(operand), tools); path != nil {
				refuse(path, expr.Location)
			}
		}
		return false
	})
}

// secretAt gives the secret that a reference into input reaches, for any of some tools. With no tools
// named, it must be a secret for every tool whose schema has the field.
func (l *loader) secretAt(ref ast.Ref, tools []string) (secret call.Path) {
	if len(ref) < 3 {
		return nil
	}
	var path call.Path
	for _, key := range ref[1:] {
		name, isName := key.Value.(ast.String)
		if !isName && len(path) < 2 {
			return nil
		} else if !isName {
			name = "0"
		}
		path = append(path, string(name))
	}
	for _, tool := range l.schemas.Names() {
		s := l.schemas.Of(tool).Part(path[0])
		if s == nil || tools != nil && !slices.Contains(tools, tool) {
			continue
		}
		if within := s.SecretWithin(path[1:]); within != nil {
			secret = path[:1+len(within)]
		} else if tools == nil && slices.Contains(s.Fields(), path[1]) {
			return nil
		}
	}
	return secret
}

// checkSchemaNames refuses a schema for a tool that nothing mentions, if the rules test for a tool of
// nearly that name, which has none.
func (l *loader) checkSchemaNames(compiler *ast.Compiler, aliases map[string]ast.Ref) {
	mentioned, bare := map[string]bool{}, map[string]bool{}
	for _, module := range compiler.Modules {
		ast.WalkTerms(module, func(term *ast.Term) bool {
			if text, ok := term.Value.(ast.String); ok {
				mentioned[string(text)] = true
			}
			return false
		})
		for _, rule := range module.Rules {
			s := newScope(rule, aliases)
			readsCall := slices.ContainsFunc(s.reads(), func(r read) bool { return !r.ref.Equal(toolRef) })
			for _, tool := range s.tools() {
				// A tool that is only denied needs no schema.
				if !l.schemas.Has(tool) && (readsCall || contractName(rule) != Deny) {
					bare[tool] = true
				}
			}
		}
	}
	unmentioned := slices.DeleteFunc(l.schemas.Names(), func(tool string) bool { return mentioned[tool] })
	settings := maps.Clone(l.Data)
	delete(settings, "schemas")
	for tool := range bare {
		if near := source.Nearest(tool, unmentioned); near != "" && !holdsText(settings, near) {
			l.AddDataProblem(call.Path{"schemas", near},
				"is for a tool that no rule names, while %s has no schema: rename it, or give that tool a schema too",
				tool)
		}
	}
}

func holdsText(value any, text string) bool {
	switch value := value.(type) {
	case call.Object:
		for key, member := range value {
			if key == text || holdsText(member, text) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return holdsText(item, text) })
	case string:
		return value == text
	}
	return false
}
