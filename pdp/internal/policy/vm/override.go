package vm

import (
	"context"
	"errors"
	"fmt"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"
)

// OPA has one table of built-ins for the whole process. The wrappers that this package puts there act only under a
// context that holds one of these keys, so nothing changes for OPA's other users.
type (
	// overridesKey turns on the replacements and the limits.
	overridesKey struct{}
	// strictOrderKey makes it an error to order values of different types.
	strictOrderKey struct{}
)

// Context returns a context under which any evaluation by OPA has an Evaluator's built-ins: exact arithmetic, the
// limits, and no ordering of different types.
func Context(parent context.Context) context.Context {
	return context.WithValue(context.WithValue(parent, strictOrderKey{}, true), overridesKey{}, true)
}

var (
	strictContext     = Context(context.Background())
	mixedOrderContext = context.WithValue(context.Background(), overridesKey{}, true)
)

// context is what built-ins run under.
func (s spec) context() context.Context {
	if s.orderMixedTypes {
		return mixedOrderContext
	}
	return strictContext
}

// A replacement gives a built-in's result. If it returns neither a result nor an error, OPA's own built-in runs. So
// arguments of the wrong type get OPA's own errors.
type replacement func(arguments) (*ast.Term, error)

var replacements = map[*ast.Builtin]replacement{
	ast.Plus:            binaryArithmetic(add),
	ast.Minus:           binaryArithmetic(subtract),
	ast.Multiply:        binaryArithmetic(multiply),
	ast.Divide:          binaryArithmetic(divide),
	ast.Abs:             unaryArithmetic(absolute),
	ast.Round:           unaryArithmetic(toWhole(halfAwayFromZero)),
	ast.Ceil:            unaryArithmetic(toWhole(towardPositive)),
	ast.Floor:           unaryArithmetic(toWhole(towardNegative)),
	ast.Sum:             aggregate(add, "0"),
	ast.Product:         aggregate(multiply, "1"),
	ast.ToNumber:        toNumber,
	ast.FormatInt:       formatInt,
	ast.UnitsParse:      parseUnits,
	ast.UnitsParseBytes: parseByteUnits,
	ast.Sprintf:         exactSprintf,

	// These give OPA's results, but either take linear time or can be interrupted.
	ast.RegexMatch:       matchRegex,
	ast.GlobMatch:        matchGlob,
	ast.Replace:          replaceLongText,
	ast.ReachableBuiltin: reachable,
}

// respelt lists the built-ins whose results are right, but may hold numbers in an awkward spelling.
var respelt = map[*ast.Builtin]func(ast.Value) (ast.Value, error){
	ast.Max:              canonicalValue,
	ast.Min:              canonicalValue,
	ast.Rem:              canonicalValue,
	ast.BitsAnd:          canonicalValue,
	ast.BitsOr:           canonicalValue,
	ast.BitsXOr:          canonicalValue,
	ast.BitsNegate:       canonicalValue,
	ast.BitsShiftLeft:    canonicalValue,
	ast.BitsShiftRight:   canonicalValue,
	ast.NumbersRange:     comparableValue,
	ast.NumbersRangeStep: comparableValue,
	ast.JSONUnmarshal:    comparableValue,
	ast.YAMLUnmarshal:    comparableValue,
	ast.JWTDecode:        comparableValue,
}

func init() {
	for _, builtin := range ast.DefaultBuiltins {
		if limits[builtin] != nil || replacements[builtin] != nil || respelt[builtin] != nil {
			wrap(builtin, overridesKey{}, override(builtin))
		}
	}
}

// wrap makes OPA call wrapper in place of a built-in, under a context that holds key.
func wrap(builtin *ast.Builtin, key any, wrapper topdown.BuiltinFunc) {
	builtin.CanSkipBctx = false // or the interpreter passes no context
	plain := topdown.GetBuiltin(builtin.Name)
	choose := func(bctx topdown.BuiltinContext, operands []*ast.Term, yield func(*ast.Term) error) error {
		if bctx.Context == nil || bctx.Context.Value(key) == nil {
			return plain(bctx, operands, yield)
		}
		return wrapper(bctx, operands, yield)
	}
	topdown.RegisterBuiltinFunc(builtin.Name, choose)
}

// override checks a built-in's limits, and then runs its replacement or OPA's own.
func override(builtin *ast.Builtin) topdown.BuiltinFunc {
	plain := topdown.GetBuiltin(builtin.Name)
	checks, replace, respell := limits[builtin], replacements[builtin], respelt[builtin]
	return func(bctx topdown.BuiltinContext, operands []*ast.Term, yield func(*ast.Term) error) error {
		args := arguments{operands, bctx.Cancel}
		var result *ast.Term
		err := checkLimits(checks, args)
		if err == nil && replace != nil {
			result, err = replace(args)
		}
		switch {
		case err != nil:
			return args.failure(builtin, bctx.Location, err)
		case result != nil:
			return yield(result)
		case respell == nil:
			return plain(bctx, operands, yield)
		}
		location := bctx.Location
		return plain(bctx, operands, func(result *ast.Term) error {
			value, err := respell(result.Value)
			if err != nil {
				return args.failure(builtin, location, err)
			}
			return yield(ast.NewTerm(value))
		})
	}
}

// arguments are those of one call of a built-in. An accessor gives a zero value for an argument of another type.
type arguments struct {
	terms  []*ast.Term
	cancel topdown.Cancel
}

var errCancelled = errors.New("stopped before finishing")

func (a arguments) cancelled() bool { return a.cancel != nil && a.cancel.Cancelled() }

// failure makes a passed limit halt the evaluation. Rego tests and explanations would otherwise take the result as
// undefined, and go on.
func (a arguments) failure(builtin *ast.Builtin, at *ast.Location, err error) error {
	_, overLimit := errors.AsType[*limitError](err)
	code := topdown.BuiltinErr
	switch {
	case a.cancelled():
		code, err = topdown.CancelErr, errCancelled
	case !overLimit:
		return err
	}
	return topdown.Halt{Err: &topdown.Error{Code: code, Message: fmt.Sprint(builtin.Name, ": ", err), Location: at}}
}

func (a arguments) value(i int) ast.Value { return a.terms[i].Value }

func (a arguments) text(i int) string {
	text, _ := a.value(i).(ast.String)
	return string(text)
}

func (a arguments) areTexts(positions ...int) bool {
	for _, i := range positions {
		if _, ok := a.value(i).(ast.String); !ok {
			return false
		}
	}
	return true
}

func (a arguments) number(i int) string {
	number, _ := a.value(i).(ast.Number)
	return string(number)
}

// termsOf returns the elements of an array or a set.
func termsOf(v ast.Value) ([]*ast.Term, bool) {
	switch v := v.(type) {
	case *ast.Array:
		terms := make([]*ast.Term, v.Len())
		for i := range terms {
			terms[i] = v.Elem(i)
		}
		return terms, true
	case ast.Set:
		return v.Slice(), true
	}
	return nil, false
}

// callPlain runs OPA's own built-in. It returns nil if that fails.
func callPlain(builtin *ast.Builtin, operands ...*ast.Term) (result *ast.Term) {
	err := topdown.GetBuiltin(builtin.Name)(topdown.BuiltinContext{}, operands, func(term *ast.Term) error {
		result = term
		return nil
	})
	if err != nil {
		return nil
	}
	return result
}
