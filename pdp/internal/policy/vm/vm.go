// Package vm evaluates compiled Rego on plain JSON values.
//
// OPA plans the policy, and this package turns the plan into Go closures, once. The closures give only answers that
// OPA's interpreter would give too. Where they meet an error or cannot be sure, the interpreter decides, within the
// same time limit, so every error that a caller sees is the interpreter's.
//
// In both, arithmetic is exact in decimal, and a built-in is refused if its cost is over a limit: see override.go.
//
// One difference remains: asked for f(1) and then f(1.0), the interpreter gives the first answer twice, while the
// closures evaluate both. It shows only where a policy turns a number into text.
package vm

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"
)

// Config says what an Evaluator evaluates.
type Config struct {
	// Compiler holds the policy, already compiled without errors. It must not allow built-ins that use the network:
	// nothing here would interrupt them.
	Compiler *ast.Compiler
	// Data is the base data: plain JSON values, numbers as json.Number. It is neither copied nor changed.
	Data map[string]any
	// Rules are the documents to evaluate, such as data.assent.allow.
	Rules []ast.Ref
	// Clock times evaluations. Nil means the system's; a test gives its own.
	Clock Clock
}

// Env is what one evaluation sees.
type Env struct {
	// Input is made of map[string]any, []any, string, json.Number, bool and nil. It is never changed.
	Input any
	// Fields answers FieldKind and OrEmpty. It may be nil if the rules use neither.
	Fields Fields
	// Now is what time.now_ns gives. Zero means the wall clock.
	Now time.Time
	// Timeout is the processor time that the evaluation may use. Zero means no limit. See ErrTimeout and ErrBusy.
	Timeout time.Duration
}

// Result is the value of one document, as plain JSON values. A set is a []any in OPA's sort order.
// Value is read-only: it may alias the input, the data or the policy's constants.
type Result struct {
	Value   any
	Defined bool
}

// Evaluator evaluates a fixed list of documents. It is safe for concurrent use.
type Evaluator struct {
	interpreter *interpreter
	program     *program
	declined    error
	clock       Clock
}

// spec is what the closures and the interpreter are both built from.
type spec struct {
	compiler  *ast.Compiler
	data      map[string]any
	documents []*ast.Term
	clock     Clock
	// lenient makes a built-in's error undefined, as most of OPA's conformance cases expect.
	lenient bool
	// orderMixedTypes lets < and its kin compare different types, as OPA's conformance cases expect.
	orderMixedTypes bool
}

// New prepares the documents that cfg names.
func New(cfg Config) (*Evaluator, error) {
	if cfg.Compiler == nil || cfg.Compiler.Failed() {
		return nil, errors.New("the policy has not been compiled without errors")
	}
	s := spec{compiler: cfg.Compiler, data: cfg.Data, clock: cfg.Clock}
	for _, rule := range cfg.Rules {
		s.documents = append(s.documents, ast.NewTerm(rule))
	}
	return newEvaluator(s)
}

func newEvaluator(s spec) (*Evaluator, error) {
	if s.data == nil {
		s.data = map[string]any{}
	}
	data, _ := comparableJSON(s.data)
	s.data = data.(map[string]any)
	in, err := newInterpreter(s)
	if err != nil {
		return nil, fmt.Errorf("prepare %v: %w", s.documents, err)
	}
	e := &Evaluator{interpreter: in, clock: cmp.Or[Clock](s.clock, systemClock{})}
	e.program, e.declined = newProgram(s, in.query)
	return e, nil
}

// query asks for all documents at once, so that they share the values of the rules beneath them.
// Each is wrapped in a comprehension, so that an undefined one does not hide the others.
func (s spec) query() ast.Body {
	query := ast.NewBody(ast.Equality.Expr(ast.BooleanTerm(true), ast.BooleanTerm(true)))
	for i, document := range s.documents {
		value := ast.VarTerm("value" + strconv.Itoa(i))
		values := ast.ArrayComprehensionTerm(value, ast.NewBody(ast.Equality.Expr(value, document.Copy())))
		query.Append(ast.Equality.Expr(ast.NewTerm(outputVar(i)), values))
	}
	return query
}

func outputVar(document int) ast.Var {
	return ast.Var("output" + strconv.Itoa(document))
}

// Eval returns one Result for each of Config.Rules. A built-in's error fails the evaluation, and so does
// <, <=, > or >= on values of different types.
// An error in the policy is a *topdown.Error, which holds file and line.
func (e *Evaluator) Eval(env Env) ([]Result, error) {
	t := startTimer(e.clock, env.Timeout)
	defer t.stop()
	results, err := e.runClosures(env, &t)
	if err == nil || errors.Is(err, ErrTimeout) || errors.Is(err, ErrBusy) {
		return results, err
	}
	return e.interpreter.eval(env, &t, nil)
}

// RunClosures is Eval on the closures alone. An error other than ErrTimeout or ErrBusy says why they leave this input
// to the interpreter, and says nothing about the policy.
func (e *Evaluator) RunClosures(env Env) ([]Result, error) {
	t := startTimer(e.clock, env.Timeout)
	defer t.stop()
	return e.runClosures(env, &t)
}

func (e *Evaluator) runClosures(env Env, t *timer) ([]Result, error) {
	if e.declined != nil {
		return nil, e.declined
	}
	return e.program.eval(env, t)
}

// Interpret is Eval on OPA's interpreter alone. Tests compare the closures with it, and explanations trace it.
func (e *Evaluator) Interpret(env Env, tracers ...topdown.QueryTracer) ([]Result, error) {
	t := startTimer(e.clock, env.Timeout)
	defer t.stop()
	return e.interpreter.eval(env, &t, tracers)
}

// Declined says why the closures are not used for this policy. It is nil if they are.
func (e *Evaluator) Declined() error {
	return e.declined
}

// recoverError turns a panic into an error. It must be deferred directly.
func recoverError(err *error) {
	switch cause := recover().(type) {
	case nil:
	case abort:
		*err = cause.err
	default:
		*err = fmt.Errorf("evaluation panicked: %v", cause)
	}
}

// abort unwinds compilation or evaluation, so that no closure has to test for an error.
type abort struct{ err error }

// unsupported is the abort that hands the policy, or this one evaluation of it, to the interpreter.
func unsupported(format string, args ...any) abort {
	return abort{fmt.Errorf(format, args...)}
}
