package vm

import (
	"context"
	"fmt"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/storage"
	"github.com/open-policy-agent/opa/v1/storage/inmem"
	"github.com/open-policy-agent/opa/v1/topdown"
)

// interpreter evaluates the documents with OPA's own evaluator.
type interpreter struct {
	spec
	store storage.Store
	query ast.Body
}

func newInterpreter(s spec) (*interpreter, error) {
	query, err := s.compiler.QueryCompiler().Compile(s.query())
	if err != nil {
		return nil, err
	}
	store := inmem.NewFromObjectWithOpts(s.data, inmem.OptRoundTripOnWrite(false))
	s.compiler = withStrictIndex(s.compiler)
	return &interpreter{spec: s, store: store, query: query}, nil
}

func (in *interpreter) eval(env Env, tracers []topdown.QueryTracer) (_ []Result, err error) {
	defer recoverError(&err)
	ctx, cancel := contextUntil(in.context(), env.Deadline)
	defer cancel()
	txn, err := in.store.NewTransaction(ctx)
	if err != nil {
		return nil, err
	}
	defer in.store.Abort(ctx, txn)

	query := topdown.NewQuery(in.query).
		WithCompiler(in.compiler).
		WithStore(in.store).
		WithTransaction(txn).
		WithTime(env.Now).
		WithCancel(contextCancel{ctx}).
		WithStrictBuiltinErrors(!in.lenient)
	if defined(env.Input) {
		input, err := ast.InterfaceToValue(env.Input)
		if err != nil {
			return nil, fmt.Errorf("input: %w", err)
		}
		query = query.WithInput(ast.NewTerm(input))
	}
	for _, tracer := range tracers {
		query = query.WithQueryTracer(tracer)
	}
	var results []Result
	err = query.Iter(ctx, func(bindings topdown.QueryResult) (err error) {
		results, err = in.results(bindings)
		return err
	})
	if ctx.Err() != nil {
		return nil, ErrTimeout
	}
	if err != nil {
		return nil, err
	}
	return results, nil
}

func (in *interpreter) results(bindings topdown.QueryResult) ([]Result, error) {
	results := make([]Result, len(in.documents))
	for i := range results {
		values := bindings[outputVar(i)].Value.(*ast.Array)
		if values.Len() == 0 {
			continue
		}
		value, err := ast.JSONWithOpt(values.Elem(0).Value, ast.JSONOpt{SortSets: true})
		if err != nil {
			return nil, err
		}
		results[i] = Result{Value: value, Defined: true}
	}
	return results, nil
}

func contextUntil(parent context.Context, deadline time.Time) (context.Context, context.CancelFunc) {
	if deadline.IsZero() {
		return parent, func() {}
	}
	return context.WithDeadline(parent, deadline)
}

// contextCancel stops the interpreter when a context ends.
type contextCancel struct{ ctx context.Context }

func (contextCancel) Cancel()           {}
func (c contextCancel) Cancelled() bool { return c.ctx.Err() != nil }
