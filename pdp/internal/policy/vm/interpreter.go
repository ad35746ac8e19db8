package vm

import (
	"fmt"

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

func (in *interpreter) eval(env Env, t *timer, tracers []topdown.QueryTracer) (_ []Result, err error) {
	defer recoverError(&err)
	// OPA gets a copy, so that only evaluations that come here put a timer on the heap.
	polled := *t
	defer func() { *t = polled }()
	ctx := WithFields(in.context(), env.Fields)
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
		WithCancel(&polled).
		WithStrictBuiltinErrors(!in.lenient)
	if defined(env.Input) {
		plain, _ := comparableJSON(env.Input)
		input, err := ast.InterfaceToValue(plain)
		if err != nil {
			return nil, fmt.Errorf("input: %w", err)
		}
		query = query.WithInput(ast.NewTerm(input))
	}
	// A large input takes a while to convert, and so starts the measuring before any built-in is given it.
	if err := polled.check(); err != nil {
		return nil, err
	}
	for _, tracer := range tracers {
		query = query.WithQueryTracer(tracer)
	}
	var results []Result
	err = query.Iter(ctx, func(bindings topdown.QueryResult) (err error) {
		results, err = in.results(bindings)
		return err
	})
	if err := polled.checkFinished(); err != nil {
		return nil, err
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
