package vm

import (
	"context"
	"fmt"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"
)

// Rego orders values of different types by their type, so 5000 > "100" and null > 100 are quietly false. Under a
// context that holds strictOrder they are errors. For OPA's other users in this process, nothing changes.
type strictOrder struct{}

var strictContext = context.WithValue(context.Background(), strictOrder{}, true)

func init() {
	for _, builtin := range []*ast.Builtin{ast.LessThan, ast.LessThanEq, ast.GreaterThan, ast.GreaterThanEq} {
		builtin.CanSkipBctx = false // or the interpreter passes no context
		plain := topdown.GetBuiltin(builtin.Name)
		topdown.RegisterBuiltinFunc(
			builtin.Name,
			func(bctx topdown.BuiltinContext, operands []*ast.Term, iter func(*ast.Term) error) error {
				a, b := ast.ValueName(operands[0].Value), ast.ValueName(operands[1].Value)
				if a != b && bctx.Context != nil && bctx.Context.Value(strictOrder{}) != nil {
					return fmt.Errorf("%s %s %s compares different types: give the field a type in a schema, "+
						"and write a number with no quotes or commas", a, builtin.Infix, b)
				}
				return plain(bctx, operands, iter)
			},
		)
	}
}

// context is what built-ins run under.
func (s spec) context() context.Context {
	if s.orderMixedTypes {
		return context.Background()
	}
	return strictContext
}

// order is compare for two values of one type.
func (m *machine) order(a, b any) (order int, sameType bool) {
	if kindOf(a) != kindOf(b) {
		return 0, false
	}
	return m.compareAlike(a, b), true
}
