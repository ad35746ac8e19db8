package analysis

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/assent-pdp/assent/pdp/internal/call"
	"github.com/assent-pdp/assent/pdp/internal/policy/schema"
	"github.com/assent-pdp/assent/pdp/internal/policy/source"
)

// Compile checks and compiles a policy's rules, and adds what is wrong with them to its problems. The result is of
// use only if there are none.
func Compile(parsed *source.Parsed, schemas *schema.Tools) *ast.Compiler {
	l := &loader{parsed, schemas}
	if _, present := l.Data["assent"]; present {
		l.AddDataProblem(call.Path{"assent"},
			"is kept for the rules of `package assent`: move this data to another key or folder")
	}
	l.checkTestFiles()
	return l.compileRules()
}

type loader struct {
	*source.Parsed
	schemas *schema.Tools
}

// compileRules checks and compiles the rules. Its result is of use only if there are no problems.
func (l *loader) compileRules() *ast.Compiler {
	before := len(l.Problems)
	for _, module := range l.Modules {
		l.checkBuiltins(module)
		for _, rule := range module.Rules {
			l.checkKind(rule)
		}
	}
	if l.BrokenRules {
		return nil
	}
	explained := slices.Clone(l.Problems[before:])
	if !slices.ContainsFunc(
		slices.Collect(maps.Values(l.Modules)),
		func(m *ast.Module) bool { return m.Package.Path.Equal(assentPackage) },
	) {
		l.Problems.Add("", 0, "no file has `package assent`, where Assent reads %s: put those rules in it",
			strings.Join(contractRules, ", "))
	}

	compiler := ast.NewCompiler().SetErrorLimit(0).WithCapabilities(capabilities()).WithPathConflictsCheck(l.holdsData)
	compiler.WithStageAfterID(ast.StageCheckSafetyRuleBodies, keepEqualCharges).Compile(guardHeads(l.Modules))
	for _, fault := range compiler.Errors {
		if at := fault.Location; at == nil ||
			!slices.ContainsFunc(
				explained,
				func(p source.Problem) bool { return p.File == at.File && p.Line == at.Row },
			) {
			l.Problems.AddAt(at, "%s", describeCompileError(fault))
		}
	}
	if compiler.Failed() && len(l.Problems) == 0 {
		l.Problems.Add("", 0, "%v", compiler.Errors)
	}
	if !compiler.Failed() {
		l.checkReached(compiler)
		l.checkReferences(compiler)
	}
	return compiler
}

func describeCompileError(fault *ast.Error) string {
	switch {
	case fault.Code == ast.UnsafeVarErr:
		return fault.Message + ": nothing gives it a value: check its spelling, or assign it in the rule's body"
	case fault.Details != nil:
		return fault.Message + " (" + strings.Join(strings.Fields(strings.Join(fault.Details.Lines(), " ")), " ") + ")"
	default:
		return fault.Message
	}
}

// holdsData reports whether the data files put a value at a path, or a scalar on the way to it.
func (l *loader) holdsData(path []string) (bool, error) {
	var value any = l.Data
	for _, key := range path {
		object, ok := value.(call.Object)
		if !ok {
			return true, nil
		}
		if value, ok = object[key]; !ok {
			return false, nil
		}
	}
	return true, nil
}

// checkKind refuses a rule that has one of the contract's names but not its shape.
func (l *loader) checkKind(rule *ast.Rule) {
	path, name := pathOf(rule), contractName(rule)
	isSet := rule.Head.RuleKind() == ast.MultiValue
	switch {
	case path.HasPrefix(schemasRef):
		l.Problems.AddAt(rule.Location,
			"schemas are compiled at load, so a rule cannot define them: move them to a data file")
	case name == "":
	case len(path) == len(assentPackage)+1 && len(rule.Head.Args) == 0 && isSet == (name != Allow):
	case name == Allow:
		l.Problems.AddAt(rule.Location, "allow must be true or false: write `allow if …` in `package assent`")
	default:
		l.Problems.AddAt(rule.Location,
			"%s must be a set of entries: write `%[1]s contains … if …` in `package assent`", name)
	}
}

// refusedBuiltins are those that would let a replay decide differently, with what to do instead.
var refusedBuiltins = sync.OnceValue(func() map[string]string {
	const passIt = "its result can differ from run to run: pass the fact in the call's state"
	refused := map[string]string{}
	for _, builtin := range ast.DefaultBuiltins {
		switch name := builtin.Name; {
		case name == ast.NowNanos.Name: // the decision's own time, which the log keeps
		case strings.HasPrefix(name, "rego.metadata."):
			refused[name] = "comments are no part of a policy's version: put the value in a rule or a data file"
		case name == ast.JSONMatchSchema.Name || name == ast.JSONSchemaVerify.Name:
			refused[name] = "it can follow remote references: put the schema in data.schemas"
		// these read the wall clock
		case builtin.Nondeterministic || strings.HasPrefix(name, "crypto.x509.parse_and_verify_"):
			refused[name] = passIt
		}
	}
	return refused
})

var capabilities = sync.OnceValue(func() *ast.Capabilities {
	allowed := ast.CapabilitiesForThisVersion()
	allowed.AllowNet = []string{} // nil would allow every host
	allowed.Builtins = slices.DeleteFunc(slices.Clone(allowed.Builtins),
		func(b *ast.Builtin) bool { return refusedBuiltins()[b.Name] != "" })
	return allowed
})

func (l *loader) checkBuiltins(module *ast.Module) {
	ast.WalkTerms(module, func(term *ast.Term) bool {
		if ref, ok := term.Value.(ast.Ref); ok && !ast.RootDocumentNames.Contains(ref[0]) {
			if instead := refusedBuiltins()[ref.String()]; instead != "" {
				l.Problems.AddAt(term.Location, "%v is not available: %s", ref, instead)
			}
		}
		return false
	})
}
