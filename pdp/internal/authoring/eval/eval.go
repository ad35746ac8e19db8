// Package eval decides a call as a server would on first seeing it, with no server and no ledger.
package eval

import (
	"crypto/rand"
	"slices"
	"time"

	"buf.build/go/protovalidate"
	"github.com/cockroachdb/apd/v3"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/approval"
	"github.com/assent-pdp/assent/pdp/internal/call"
	"github.com/assent-pdp/assent/pdp/internal/policy"
	"github.com/assent-pdp/assent/pdp/internal/policy/source"
)

// Timeout bounds one evaluation. It is far above a server's, so that a busy machine fails no test.
const Timeout = 5 * time.Second

// DefaultRunner is the id of the runner that sends a call, unless another is named.
const DefaultRunner = "runner"

// Options are for the tools of a policy's author. Secrets are masked with a key that nobody keeps.
func Options() policy.Options {
	return policy.Options{Timeout: Timeout, SecretKey: []byte(rand.Text())}
}

// Load loads a policy with those Options.
func Load(files source.Files) (*policy.Policy, error) { return policy.Load(files, Options()) }

// Parse reads a call, and refuses what a server with the default limits would.
func Parse(runner call.Runner, sent *assentv1.Call) (*call.Call, error) {
	if err := protovalidate.Validate(sent); err != nil {
		return nil, err
	}
	return call.Parse(runner, sent, call.DefaultLimits)
}

// Result is all that a policy says about a call.
type Result struct {
	Call     call.Masked
	Decision assentv1.Decision
	Reasons  []*assentv1.Reason
	// Verdict has no requirements if the call is denied, since nobody would be asked.
	approval.Verdict
}

// Run decides a call with the production evaluator. Spent says how much of each budget, by its
// code, is used before the call; the others are empty.
func Run(p *policy.Policy, c *call.Call, now time.Time, spent map[string]*apd.Decimal) (r Result) {
	r.Call, r.Verdict = p.Evaluate(c, now)
	if r.Verdict, r.Decision, r.Reasons = approval.Propose(r.Call, r.Verdict, now).
		Try(spent); r.Decision == approval.Deny {
		r.Requirements = nil
	}
	return r
}

// RulesRan reports whether the call passed its schemas, which come before the rules.
func (r Result) RulesRan() bool {
	return !slices.ContainsFunc(r.Faults, func(fault *assentv1.Reason) bool {
		return fault.GetCode() == approval.CodeInvalidArgs || fault.GetCode() == approval.CodeInvalidState
	})
}
