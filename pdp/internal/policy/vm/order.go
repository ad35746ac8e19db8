package vm

import (
	"fmt"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"
)

// Rego orders values of different types by their type, so 5000 > "100" and null > 100 are quietly false. Under a
// context that holds strictOrderKey they are errors.
func init() {
	for _, builtin := range []*ast.Builtin{ast.LessThan, ast.LessThanEq, ast.GreaterThan, ast.GreaterThanEq} {
		plain := topdown.GetBuiltin(builtin.Name)
		strict := func(bctx topdown.BuiltinContext, operands []*ast.Term, yield func(*ast.Term) error) error {
			a, b := ast.ValueName(operands[0].Value), ast.ValueName(operands[1].Value)
			if a != b {
				return fmt.Errorf("%s %s %s compares different types: give the field a type in a schema, "+
					"and write a number with no quotes or commas", a, builtin.Infix, b)
			}
			return plain(bctx, operands, yield)
		}
		wrap(builtin, strictOrderKey{}, strict)
	}
}

// order is compare for two values of one type.
func (m *machine) order(a, b any) (order int, sameType bool) {
	if kindOf(a) != kindOf(b) {
		return 0, false
	}
	return m.compareAlike(a, b), true
}
