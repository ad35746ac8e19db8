package analysis

import (
	"cmp"
	"strings"
	"sync"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/assent-pdp/assent/pdp/internal/policy/vm"
)

// refusedBuiltins are those that would let a replay decide differently, with what to do instead.
var refusedBuiltins = sync.OnceValue(func() map[string]string {
	refused := map[string]string{}
	for _, builtin := range ast.Builtins {
		readsClock := strings.HasPrefix(builtin.Name, "crypto.x509.parse_and_verify_")
		switch name := builtin.Name; {
		case builtin == ast.NowNanos: // the decision's own time, which the log keeps
		case builtin == vm.FieldKind || builtin == vm.OrEmpty:
			refused[name] = "it is for Assent's own rules: use object.get"
		case strings.HasPrefix(name, "rego.metadata."):
			refused[name] = "comments are no part of a policy's version: put the value in a rule or a data file"
		case builtin == ast.JSONMatchSchema || builtin == ast.JSONSchemaVerify:
			refused[name] = "it can follow remote references: put the schema in data.schemas"
		case builtin.Nondeterministic || readsClock:
			refused[name] = "its result can differ from run to run: pass the fact in the call's state"
		}
	}
	return refused
})

// capabilities has every built-in, so that a library compiles whole. Only the rules that are used must avoid some.
var capabilities = sync.OnceValue(func() *ast.Capabilities {
	allowed := ast.CapabilitiesForThisVersion()
	allowed.AllowNet = []string{} // nil would allow every host
	return allowed
})

// checkBuiltins takes a rule as it was written, since the compiler replaces calls of rego.metadata.
func (a *analyzer) checkBuiltins(rule *ast.Rule) {
	ast.WalkTerms(rule, func(term *ast.Term) bool {
		if ref, ok := term.Value.(ast.Ref); ok && !ast.RootDocumentNames.Contains(ref[0]) {
			if instead := refusedBuiltins()[ref.String()]; instead != "" {
				a.Problems.AddAt(cmp.Or(term.Location, rule.Location), "%v is not available: %s", ref, instead)
			}
		}
		return false
	})
}
