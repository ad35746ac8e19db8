package vm

import (
	"context"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"
	"github.com/open-policy-agent/opa/v1/types"
)

// Generated rules use these built-ins to ask what an absent field is to the call's tool. They cannot read that from
// input, which `with` may have replaced.
var (
	// FieldKind gives Env.Fields's answer for its argument.
	FieldKind = &ast.Builtin{
		Name: "assent.field_kind", Decl: types.NewFunction(types.Args(types.A), types.S), Nondeterministic: true,
	}
	// OrEmpty gives the one item of its first argument. If there is none, it gives [] if FieldKind of its second
	// argument is AbsentList, and is otherwise undefined.
	OrEmpty = &ast.Builtin{
		Name: "assent.or_empty", Decl: types.NewFunction(types.Args(types.A, types.A), types.A), Nondeterministic: true,
	}
)

// AbsentList is the kind of field that counts as empty when it is absent.
const AbsentList = "list"

// Fields says what kind of field lies at some paths, which come as plain JSON.
type Fields interface {
	Kind(paths any) string
}

type fieldsKey struct{}

// WithFields returns a context under which OPA can run FieldKind and OrEmpty.
func WithFields(parent context.Context, fields Fields) context.Context {
	return context.WithValue(parent, fieldsKey{}, fields)
}

func init() {
	kindAt := func(bctx topdown.BuiltinContext, paths *ast.Term) (string, error) {
		plain, err := ast.JSON(paths.Value)
		if err != nil {
			return "", err
		}
		return bctx.Context.Value(fieldsKey{}).(Fields).Kind(plain), nil
	}
	register(FieldKind, func(bctx topdown.BuiltinContext, operands []*ast.Term, yield func(*ast.Term) error) error {
		kind, err := kindAt(bctx, operands[0])
		if err != nil {
			return err
		}
		return yield(ast.StringTerm(kind))
	})
	register(OrEmpty, func(bctx topdown.BuiltinContext, operands []*ast.Term, yield func(*ast.Term) error) error {
		if found := operands[0].Value.(*ast.Array); found.Len() > 0 {
			return yield(found.Elem(0))
		}
		if kind, err := kindAt(bctx, operands[1]); err != nil || kind != AbsentList {
			return err
		}
		return yield(ast.ArrayTerm())
	})
}

func register(builtin *ast.Builtin, run topdown.BuiltinFunc) {
	ast.RegisterBuiltin(builtin)
	topdown.RegisterBuiltinFunc(builtin.Name, run)
}

func (m *machine) fieldKind(paths any) string {
	plain, _ := m.toJSON(paths)
	return m.env.Fields.Kind(plain)
}

func (m *machine) orEmpty(found, paths any) any {
	if items, _ := elementsOf(found); len(items) > 0 {
		return items[0]
	}
	if m.fieldKind(paths) != AbsentList {
		return undefined{}
	}
	return []any{}
}
