// Package policy loads Rego and data, gives them a version, and evaluates a call to a Verdict.
// Where plain Rego would fail open, it refuses to load or gives a fault.
package policy

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/open-policy-agent/opa/v1/ast"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/assent-pdp/assent/pdp/internal/call"
	"github.com/assent-pdp/assent/pdp/internal/policy/vm"
)

// DefaultTimeout bounds one evaluation unless Options say otherwise.
const DefaultTimeout = 100 * time.Millisecond

// Options say how a policy is evaluated. They are no part of its version.
type Options struct {
	// Timeout bounds one evaluation. Zero means DefaultTimeout.
	Timeout time.Duration
	// SecretKey keys the hashes that take the place of secret values.
	SecretKey []byte
}

// Policy is a loaded policy. It never changes, and is safe for concurrent use.
type Policy struct {
	source   Source
	options  Options
	version  string
	modules  map[string]*ast.Module
	data     call.Object
	schemas  map[string]toolSchemas
	compiled map[string]*ast.Module

	unknownTool                 toolSchemas
	decision, ineligible, tools query
}

// Load checks and compiles a policy. Its error is a Problems. The source must not change afterwards.
func Load(source Source, options Options) (p *Policy, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			p, err = nil, Problems{{Message: fmt.Sprintf("the policy could not be compiled: %v", cause)}}
		}
	}()
	options.Timeout = cmp.Or(options.Timeout, DefaultTimeout)
	l := &loader{modules: map[string]*ast.Module{}, data: call.Object{}}
	for _, name := range slices.Sorted(maps.Keys(source)) {
		l.read(name, source[name])
	}
	p = &Policy{source: source, options: options, modules: l.modules, data: l.data}
	l.checkData()
	l.schemas = l.compileSchemas()
	p.schemas, p.unknownTool = l.schemas, unknownToolSchemas(l.schemas)
	compiler := l.compileRules()
	if len(l.problems) > 0 {
		return nil, l.problems.Sorted()
	}
	p.version, p.compiled = version(l.modules, l.data), compiler.Modules
	for q, names := range map[*query][]string{&p.decision: decisionRules, &p.ineligible: {ruleIneligible}, &p.tools: {ruleTools}} {
		if *q, err = newQuery(compiler, l.data, names); err != nil {
			return nil, Problems{{Message: err.Error()}}
		}
	}
	return p, nil
}

// Version is a hash of the parsed rules and the data. Comments, layout, file names and tests do not move it.
func (p *Policy) Version() string { return p.version }

// Source gives the files that the policy was loaded from, tests included. They are read-only.
func (p *Policy) Source() Source { return p.source }

// Modules gives the rules as they were parsed, by file name and without tests. They are read-only.
func (p *Policy) Modules() map[string]*ast.Module { return p.modules }

// Data gives the merged data files. It is read-only.
func (p *Policy) Data() call.Object { return p.data }

// loader gathers a policy's parts, and every problem with them.
type loader struct {
	problems    Problems
	modules     map[string]*ast.Module
	brokenRules bool // a file of rules could not be parsed, so the rest cannot be judged as a whole
	data        call.Object
	dataFiles   []*dataSource
	brokenData  bool // likewise for a file of data
	schemas     map[string]toolSchemas
}

func (l *loader) read(name string, content []byte) {
	kind := kindOf(name)
	if !fs.ValidPath(name) || kind == otherFile {
		l.problems.add("", 0, "%q is not a policy file: give a relative path that is not hidden and ends in .rego, .json, .yaml or .yml", name)
		return
	}
	if kind == testFile && path.Ext(name) == ".rego" {
		l.checkTestFile(name, content)
	}
	if kind != rulesFile && kind != dataFile {
		return
	}
	before := len(l.problems)
	text, ok := l.decode(name, content)
	switch {
	case kind == rulesFile:
		l.brokenRules = !ok || !l.parseRules(name, text) || l.brokenRules
	case ok:
		l.parseData(name, text)
	}
	l.brokenData = l.brokenData || kind == dataFile && len(l.problems) > before
}

// decode gives a file's text as UTF-8 with LF line ends and no byte-order mark.
func (l *loader) decode(name string, content []byte) (text []byte, ok bool) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil {
		l.problems.add(name, 0, "%v: save the file as UTF-8", err)
		return nil, false
	}
	number := 0
	for line := range bytes.Lines(text) {
		if number++; !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			l.problems.add(name, number, "this is not UTF-8 text: save the file as UTF-8")
			return nil, false
		}
	}
	if len(bytes.TrimSpace(text)) == 0 {
		l.problems.add(name, 0, "the file is empty, as if half saved: fill it or remove it")
		return nil, false
	}
	if bytes.IndexByte(text, '\r') >= 0 {
		// A lone CR too: Rego would take it as part of a comment, with all the rules that follow.
		text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	}
	return text, true
}

// idleImports change nothing since Rego 1.0.
var idleImports = ast.MustParseTerm(`{rego.v1, future.keywords["if"], future.keywords["in"], future.keywords["contains"], future.keywords["every"]}`).Value.(ast.Set)

// version hashes each rule with what gives its names their meaning, in an order that files do not affect.
func version(modules map[string]*ast.Module, data call.Object) string {
	var rules []string
	for _, module := range modules {
		var imports []string
		for _, imported := range module.Imports {
			if !idleImports.Contains(imported.Path) {
				imports = append(imports, imported.String())
			}
		}
		slices.Sort(imports)
		scope := call.DigestOf(call.List(append(imports, module.Package.String())))
		for _, rule := range module.Rules {
			rule = rule.Copy()
			for branch := rule; branch != nil; branch = branch.Else {
				branch.Head.Assign = branch.Head.Value != nil // = and := are one in a head
			}
			rules = append(rules, scope+rule.String())
		}
	}
	slices.Sort(rules)
	sum := sha256.Sum256(call.AppendCanonical(nil, call.Object{"rules": call.List(rules), "data": data}))
	return hex.EncodeToString(sum[:16])
}

// query evaluates those of some rules that the policy defines.
type query struct {
	names     []string
	evaluator *vm.Evaluator // nil if it defines none
}

func newQuery(compiler *ast.Compiler, data call.Object, names []string) (q query, err error) {
	var refs []ast.Ref
	for _, name := range names {
		if len(compiler.GetRulesExact(ruleRef(name))) > 0 {
			q.names, refs = append(q.names, name), append(refs, ruleRef(name))
		}
	}
	if len(refs) > 0 {
		q.evaluator, err = vm.New(vm.Config{Compiler: compiler, Data: data, Rules: refs})
	}
	return q, err
}
