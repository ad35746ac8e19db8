package policy

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/assent-pdp/assent/pdp/internal/call"
)

// The rules of `package assent` that Assent reads.
const (
	ruleAllow         = "allow"
	ruleDeny          = "deny"
	ruleReview        = "review"
	rulePreconditions = "preconditions"
	ruleBudgets       = "budgets"
	ruleEditable      = "editable"
	ruleIneligible    = "ineligible"
	ruleTools         = "tools"
)

var (
	decisionRules = []string{ruleAllow, ruleDeny, ruleReview, rulePreconditions, ruleBudgets, ruleEditable}
	contractRules = slices.Concat(decisionRules, []string{ruleIneligible, ruleTools})

	assentPackage = ast.MustParseRef("data.assent")
	schemasRef    = ast.MustParseRef("data.schemas")
)

// DecisionRules gives the paths of the rules that a decision reads, such as data.assent.deny.
func DecisionRules() (paths []ast.Ref) {
	for _, name := range decisionRules {
		paths = append(paths, ruleRef(name))
	}
	return paths
}

func ruleRef(name string) ast.Ref {
	return assentPackage.Append(ast.StringTerm(name))
}

// pathOf gives the document that a rule defines, such as data.assent.deny.
func pathOf(rule *ast.Rule) ast.Ref {
	return rule.Module.Package.Path.Extend(rule.Head.Ref())
}

// contractName gives the rule of the contract that a rule defines or lies under, or "".
func contractName(rule *ast.Rule) string {
	if keys := staticKeys(pathOf(rule)); len(keys) >= 2 && keys[0] == "assent" && slices.Contains(contractRules, keys[1]) {
		return keys[1]
	}
	return ""
}

// staticKeys gives the keys of a reference, after its root, as far as they are literal strings.
func staticKeys(ref ast.Ref) (keys call.Path) {
	for _, term := range ref[1:] {
		key, ok := term.Value.(ast.String)
		if !ok {
			break
		}
		keys = append(keys, string(key))
	}
	return keys
}

func (l *loader) parseRules(name string, text []byte) (ok bool) {
	module, err := ast.ParseModuleWithOpts(name, string(text), ast.ParserOptions{RegoVersion: ast.RegoV1})
	if err == nil {
		l.modules[name] = module
		return true
	}
	var faults ast.Errors
	if one := new(ast.Error); !errors.As(err, &faults) && errors.As(err, &one) {
		faults = ast.Errors{one}
	}
	if len(faults) == 0 {
		l.problems.add(name, 0, "%v", err)
		return false
	}
	_, errAsOld := ast.ParseModuleWithOpts(name, string(text), ast.ParserOptions{RegoVersion: ast.RegoV0})
	for _, fault := range faults {
		line := 0
		if fault.Location != nil {
			line = fault.Location.Row
		}
		if errAsOld == nil {
			l.problems.add(name, line, "%s: this is Rego from before 1.0: convert it with `opa fmt --write --v0-v1 %s`", fault.Message, name)
			break
		}
		l.problems.add(name, line, "%s%s", fault.Message, strayCharacter(fault))
	}
	return false
}

// quotedOrStray matches a string or a comment, or else captures a character that only they may hold.
var quotedOrStray = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\x60[^\x60]*\x60|#.*|([^\t -~]|['?@\\^~])`)

// strayCharacter names what the parser calls only an illegal token, such as a word processor's quote.
func strayCharacter(fault *ast.Error) string {
	detail, ok := fault.Details.(*ast.ParserErrorDetail)
	if !ok || fault.Message != "illegal token" {
		return ""
	}
	for _, match := range quotedOrStray.FindAllStringSubmatch(detail.Line, -1) {
		if match[1] != "" {
			return fmt.Sprintf(` %#U: remove it, or put text in straight "quotes"`, []rune(match[1])[0])
		}
	}
	return ""
}

// compileRules checks and compiles the rules. Its result is of use only if there are no problems.
func (l *loader) compileRules() *ast.Compiler {
	before := len(l.problems)
	for _, module := range l.modules {
		l.checkBuiltins(module)
		for _, rule := range module.Rules {
			l.checkKind(rule)
		}
	}
	if l.brokenRules {
		return nil
	}
	explained := slices.Clone(l.problems[before:])
	if !slices.ContainsFunc(slices.Collect(maps.Values(l.modules)), func(m *ast.Module) bool { return m.Package.Path.Equal(assentPackage) }) {
		l.problems.add("", 0, "no file has `package assent`, where Assent reads %s: put those rules in it", strings.Join(contractRules, ", "))
	}

	compiler := ast.NewCompiler().SetErrorLimit(0).WithCapabilities(capabilities()).WithPathConflictsCheck(l.holdsData)
	compiler.WithStageAfterID(ast.StageCheckSafetyRuleBodies, keepEqualCharges).Compile(guardHeads(l.modules))
	for _, fault := range compiler.Errors {
		if at := fault.Location; at == nil || !slices.ContainsFunc(explained, func(p Problem) bool { return p.File == at.File && p.Line == at.Row }) {
			l.problems.addAt(at, "%s", describeCompileError(fault))
		}
	}
	if compiler.Failed() && len(l.problems) == 0 {
		l.problems.add("", 0, "%v", compiler.Errors)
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
	var value any = l.data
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
		l.problems.addAt(rule.Location, "schemas are compiled at load, so a rule cannot define them: move them to a data file")
	case name == "":
	case len(path) == len(assentPackage)+1 && len(rule.Head.Args) == 0 && isSet == (name != ruleAllow):
	case name == ruleAllow:
		l.problems.addAt(rule.Location, "allow must be true or false: write `allow if …` in `package assent`")
	default:
		l.problems.addAt(rule.Location, "%s must be a set of entries: write `%[1]s contains … if …` in `package assent`", name)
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
		case builtin.Nondeterministic || strings.HasPrefix(name, "crypto.x509.parse_and_verify_"): // these read the wall clock
			refused[name] = passIt
		}
	}
	return refused
})

var capabilities = sync.OnceValue(func() *ast.Capabilities {
	allowed := ast.CapabilitiesForThisVersion()
	allowed.AllowNet = []string{} // nil would allow every host
	allowed.Builtins = slices.DeleteFunc(slices.Clone(allowed.Builtins), func(b *ast.Builtin) bool { return refusedBuiltins()[b.Name] != "" })
	return allowed
})

func (l *loader) checkBuiltins(module *ast.Module) {
	ast.WalkTerms(module, func(term *ast.Term) bool {
		if ref, ok := term.Value.(ast.Ref); ok && !ast.RootDocumentNames.Contains(ref[0]) {
			if instead := refusedBuiltins()[ref.String()]; instead != "" {
				l.problems.addAt(term.Location, "%v is not available: %s", ref, instead)
			}
		}
		return false
	})
}
