package analysis

import (
	"strconv"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/assent-pdp/assent/pdp/internal/call"
	"github.com/assent-pdp/assent/pdp/internal/policy/schema"
	"github.com/assent-pdp/assent/pdp/internal/policy/source"
)

// Undeclared finds where a rule reads a path under args or state that no schema declares. Nothing
// checks such a value, and if its name is misspelt the rule never holds. A rule that tests
// input.tool is held to the schemas of the tools that it names.
func Undeclared(compiled map[string]*ast.Module, schemas *schema.Tools) (problems source.Problems) {
	aliases := ruleAliases(compiled)
	allTools := schemas.Names()
	for _, module := range compiled {
		for _, rule := range module.Rules {
			for branch := rule; branch != nil; branch = branch.Else {
				alone := *branch
				alone.Else = nil
				s := newScope(&alone, aliases)
				tools, whose := allTools, "any schema"
				if named := s.tools(); named != nil {
					tools, whose = named, "the schema of "+strings.Join(named, " or ")
				}
				for _, read := range s.reads() {
					if path, fix := schemas.Undeclared(read.ref, tools); fix != "" {
						problems.AddAt(read.at, "%v is not declared in %s, so nothing checks it: %s", path, whose, fix)
					}
				}
			}
		}
	}
	return problems.Sorted()
}

// refTo gives the reference to a path in input.
func refTo(path call.Path) ast.Ref {
	ref := ast.InputRootRef.Copy()
	for _, key := range path {
		if _, err := strconv.Atoi(key); err == nil {
			ref = ref.Append(anyKey)
		} else {
			ref = ref.Append(ast.StringTerm(key))
		}
	}
	return ref
}
