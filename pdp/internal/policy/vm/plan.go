package vm

import (
	"context"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/ir"
	"github.com/open-policy-agent/opa/v1/rego"
)

// planTarget is a target plugin that only captures the plan. This is the only way to plan a policy that is already
// compiled: OPA's compile package would compile, format and encode the policy again.
type planTarget struct{}

const planTargetName = "assent-plan"

func init() { rego.RegisterPlugin(planTargetName, planTarget{}) }

func (planTarget) IsTarget(name string) bool { return name == planTargetName }

func (planTarget) PrepareForEval(
	ctx context.Context,
	plan *ir.Policy,
	_ ...rego.PrepareOption,
) (rego.TargetPluginEval, error) {
	*ctx.Value(planTarget{}).(*ir.Policy) = *plan
	return nil, nil
}

func (s spec) plan() (plan *ir.Policy, err error) {
	defer recoverError(&err)
	plan = new(ir.Policy)
	ctx := context.WithValue(context.Background(), planTarget{}, plan)
	planner := rego.New(rego.Compiler(s.compiler), rego.ParsedQuery(s.query()), rego.Target(planTargetName))
	_, err = planner.PrepareForEval(ctx)
	return plan, err
}

// documentOf names the document that a planned function computes.
func documentOf(fn *ir.Func) ast.Ref {
	ref := ast.DefaultRootRef.Copy()
	for _, name := range fn.Path[1:] {
		ref = append(ref, ast.StringTerm(name))
	}
	return ref
}

// eachStmt visits every statement in and beneath block, with the block that holds it.
func eachStmt(block *ir.Block, visit func(ir.Stmt, *ir.Block)) {
	for _, stmt := range block.Stmts {
		visit(stmt, block)
		switch stmt := stmt.(type) {
		case *ir.BlockStmt:
			for _, inner := range stmt.Blocks {
				eachStmt(inner, visit)
			}
		case *ir.ScanStmt:
			eachStmt(stmt.Block, visit)
		case *ir.NotStmt:
			eachStmt(stmt.Block, visit)
		case *ir.WithStmt:
			eachStmt(stmt.Block, visit)
		}
	}
}

// stmtAt returns statement i of block if it is a T. A negative i counts from the end.
func stmtAt[T ir.Stmt](block *ir.Block, i int) (stmt T, ok bool) {
	if i < 0 {
		i += len(block.Stmts)
	}
	if i >= 0 && i < len(block.Stmts) {
		stmt, ok = block.Stmts[i].(T)
	}
	return stmt, ok
}
