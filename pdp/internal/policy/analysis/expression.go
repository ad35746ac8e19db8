package analysis

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/open-policy-agent/opa/v1/ast"
)

// Expression is a Rego query on its own, outside any policy.
type Expression struct {
	Compiler *ast.Compiler
	// Rule is true if the query holds.
	Rule ast.Ref
	// Inputs are its references to input.
	Inputs []*ast.Term
}

// CompileExpression allows the built-ins that a policy may use. An error starts with the place of the fault.
func CompileExpression(text string) (*Expression, error) {
	body, err := ast.ParseBodyWithOpts(text,
		ast.ParserOptions{RegoVersion: ast.RegoV1, Capabilities: capabilities(), SkipRules: true})
	if err != nil {
		return nil, firstError(err)
	}
	if len(body) == 0 {
		return nil, errors.New("it is empty")
	}
	e := &Expression{Rule: ast.MustParseRef("data.expression.holds")}
	ast.WalkTerms(body, func(term *ast.Term) bool {
		ref, ok := term.Value.(ast.Ref)
		switch {
		case !ok:
		case ref[0].Equal(ast.InputRootDocument):
			e.Inputs = append(e.Inputs, term)
		case ref[0].Equal(ast.DefaultRootDocument):
			err = cmp.Or(err, ErrorAt(term.Location, "data is not available: write the value in the expression"))
		case refusedBuiltins()[ref.String()] != "":
			err = cmp.Or(err, ErrorAt(term.Location, "%v is not available, here as in a policy", ref))
		}
		return false
	})
	if err != nil {
		return nil, err
	}

	module := ast.MustParseModule("package expression\nholds if true")
	module.Rules[0].Body = body
	e.Compiler = ast.NewCompiler().WithCapabilities(capabilities())
	if e.Compiler.Compile(map[string]*ast.Module{"expression": module}); e.Compiler.Failed() {
		return nil, firstError(e.Compiler.Errors)
	}
	return e, nil
}

func firstError(err error) error {
	if all, ok := errors.AsType[ast.Errors](err); ok && len(all) > 0 {
		return ErrorAt(all[0].Location, "%s", all[0].Message)
	}
	return err
}

// ErrorAt gives an error that starts with a place in an expression, if that is known.
func ErrorAt(at *ast.Location, format string, args ...any) error {
	message := fmt.Sprintf(format, args...)
	switch {
	case at == nil:
		return errors.New(message)
	case at.Row > 1:
		return fmt.Errorf("line %d, column %d: %s", at.Row, at.Col, message)
	default:
		return fmt.Errorf("column %d: %s", at.Col, message)
	}
}
