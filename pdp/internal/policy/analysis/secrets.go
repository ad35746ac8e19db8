package analysis

import (
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/assent-pdp/assent/pdp/internal/call"
	"github.com/assent-pdp/assent/pdp/internal/policy/schema"
)

// contentTests are the built-ins, or their families, that look into a value.
var contentTests = strings.Fields(`lt lte gt gte internal.member_2 startswith endswith contains indexof indexof_n count
	lower upper split substring replace trim trim_left trim_right trim_prefix trim_suffix trim_space to_number
	regex glob strings net base64 base64url io semver json.unmarshal urlquery`)

// checkSecretTest refuses a test of what a secret holds, since rules see only its hash.
func (a *analyzer) checkSecretTest(b *block, l *line) {
	looksInside := false
	if l.builtin != nil {
		family, _, _ := strings.Cut(l.builtin.Name, ".")
		looksInside = slices.Contains(contentTests, l.builtin.Name) || slices.Contains(contentTests, family)
	}
	compares := l.expr.IsEquality() && l.isTest() || l.calls(ast.Equal, ast.NotEqual)
	for i, operand := range l.operands {
		// Two secrets can be compared with each other.
		if looksInside || compares && l.operands[1-i].onlyTables() {
			if secret := a.secretAt(b, operand.input()); secret != nil {
				a.refuseSecretTest(l.expr.Location, secret)
			}
		}
	}
}

func (a *analyzer) refuseSecretTest(at *ast.Location, secret call.Path) {
	a.Problems.AddAt(at, "%s is a secret, so rules see only its hash and cannot test what it holds: "+
		"test it in its schema, as with pattern or not", inputName(secret))
}

// secretAt gives the secret that a path in input reaches, for any of the tools that a block names. If it names none,
// that must be a secret for every tool whose schema has the field.
func (a *analyzer) secretAt(b *block, path call.Path) (secret call.Path) {
	if !hasSchema(path) || !isLiteral(path[1]) {
		return nil
	}
	keys := slices.Clone(path[1:])
	for i, key := range keys {
		if !isLiteral(key) {
			keys[i] = "0"
		}
	}
	for _, tool := range a.toolsOf(b) {
		within := a.schemas.Of(tool).Part(path[0]).SecretWithin(keys)
		switch {
		case within != nil:
			secret = path[:1+len(within)]
		case b.tools == nil && tool != anyOtherTool && a.fieldFor(tool, path[:2]).Presence != schema.Undeclared:
			return nil
		}
	}
	return secret
}
