// Package explain says which of a policy's rules held for a call, and where the others stopped.
//
// It runs the rules on OPA's interpreter with no index and no early
// exit, so that every rule has its turn. It explains a decision and never makes one.
package explain

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/rego"
	"github.com/open-policy-agent/opa/v1/storage/inmem"
	"github.com/open-policy-agent/opa/v1/topdown"

	"github.com/assent-pdp/assent/pdp/internal/call"
	"github.com/assent-pdp/assent/pdp/internal/policy"
	"github.com/assent-pdp/assent/pdp/internal/policy/analysis"
	"github.com/assent-pdp/assent/pdp/internal/policy/vm"
)

// Rule is what came of one definition. One that ran many times has fired if it ever held.
type Rule struct {
	Name string `json:"name"`
	File string `json:"file"`
	Line int    `json:"line"`
	// Helper says that Assent does not read this rule itself: other rules use it.
	Helper bool  `json:"helper"`
	Fired  bool  `json:"fired"`
	Stop   *Stop `json:"stopped_at,omitempty"`
}

// Stop is the furthest that a rule got: the expression that did not hold.
type Stop struct {
	Line       int    `json:"line"`
	Expression string `json:"expression"`
	// Values are those of the variables and the parts of input that it names, as "name = value".
	Values []string `json:"values,omitempty"`
}

// Call explains a call. The rules come in the order of their files.
func Call(ctx context.Context, p *policy.Policy, c call.Masked, now time.Time) ([]Rule, error) {
	compiler := p.Compiler()
	plain, fields := p.Input(c)
	ctx = vm.WithFields(vm.Context(ctx), fields)
	input, err := ast.InterfaceToValue(plain)
	if err != nil {
		return nil, err
	}
	store := inmem.NewFromObjectWithOpts(p.Data(), inmem.OptRoundTripOnWrite(false))
	t := newTracer(p.Modules(), compiler.RewrittenVars, input)
	for _, path := range analysis.DecisionPaths() {
		query, err := rego.New(rego.Compiler(compiler), rego.Store(store), rego.Query(path.String())).
			PrepareForEval(ctx)
		if err != nil {
			return nil, err
		}
		_, err = query.Eval(ctx, rego.EvalParsedInput(input), rego.EvalTime(now), rego.EvalQueryTracer(t),
			rego.EvalRuleIndexing(false), rego.EvalEarlyExit(false))
		// An error in one rule is already the decision's reason, so go on and explain the other rules.
		if _, inRules := errors.AsType[*topdown.Error](err); ctx.Err() != nil || err != nil && !inRules {
			return nil, cmp.Or(ctx.Err(), err)
		}
	}
	rules := t.rules()
	slices.SortFunc(rules,
		func(a, b Rule) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line)) })
	return rules, nil
}
