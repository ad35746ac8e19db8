package analysis

import (
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/assent-pdp/assent/pdp/internal/call"
	"github.com/assent-pdp/assent/pdp/internal/policy/schema"
)

// optionalField is a read of a field that some tools let a call leave out. If nothing on the way from there to a
// restricting rule could be a test for the field, the policy is refused. Otherwise the probes decide, call by call.
type optionalField struct {
	at    *ast.Location
	path  call.Path
	tools []string
}

func (a *analyzer) optionalFields(b *block, l *line, r *read) []optionalField {
	path := r.value().input()
	if !hasSchema(path) || l.inLibrary || slices.Contains(path, schema.SomeKey) {
		return nil
	}
	tools := slices.DeleteFunc(slices.Clone(a.toolsOf(b)), func(tool string) bool {
		field := a.fieldFor(tool, path)
		return field.Presence != schema.Optional || field.IsList()
	})
	return []optionalField{{at: r.location(l), path: path, tools: tools}}
}

// blamedFields gives the optional fields that alone, and for certain, put a trace's block in doubt.
func (t *trace) blamedFields() (fields []optionalField) {
	if len(t.chosen) != 1 || t.opaque {
		return nil
	}
	for _, field := range t.chosen[0].fields {
		field.tools = slices.Clone(field.tools)
		for _, s := range t.steps {
			if s.line == nil || s.touched {
				continue
			}
			if mayTest(s.line, field.path) {
				field.tools = nil
			}
			field.tools = slices.DeleteFunc(field.tools, func(tool string) bool { return !t.mayHold(s.line, tool) })
		}
		if len(field.tools) > 0 {
			fields = append(fields, field)
		}
	}
	return fields
}

// mayTest reports whether a line could be false whenever a field is absent, or limit the tools in a way that mayHold
// does not see.
func mayTest(l *line, field call.Path) bool {
	if slices.ContainsFunc(l.helpers(), func(d *document) bool { return !d.isPlain() }) {
		return true
	}
	for _, inner := range l.blocks() {
		if slices.ContainsFunc(inner.lines, func(l *line) bool { return mayTest(l, field) || l.dependsOnTool() }) {
			return true
		}
	}
	for _, operand := range l.operands {
		for _, path := range operand.inputs {
			holdsField := field[:min(len(path), len(field))].Covers(path) && len(path) < len(field)
			if field.Covers(path) || holdsField && !l.expr.IsEquality() {
				return true
			}
		}
	}
	return l.isTest() && l.dependsOnTool() && !l.comparesConstants()
}

func (l *line) dependsOnTool() bool {
	return slices.ContainsFunc(l.operands, func(operand *value) bool { return operand.depends&onTool != 0 })
}

// isPlain reports whether a document is only a name for a constant, or for a part of input or data.
func (d *document) isPlain() bool {
	return d.args == nil && len(d.branches) == 1 && d.isTotal() && !d.value.isBuilt()
}

func (a *analyzer) refuseOptional(fields []optionalField) {
	for _, field := range fields {
		tools := slices.DeleteFunc(slices.Clone(field.tools), func(tool string) bool {
			return !a.schemas.Has(tool) || tool == schema.CatchAll
		})
		whose, path := `the catch-all schema "*"`, field.path
		if len(tools) > 0 {
			for len(path) > 2 && a.fieldFor(tools[0], path[:len(path)-1]).Presence == schema.Optional {
				path = path[:len(path)-1]
			}
			whose = "the schema of " + listed(tools)
		}
		a.Problems.AddAt(field.at, "%s is optional in %s, and a call that left it out would skip this rule: "+
			"require the field, give it a default in the schema, or test it first, on a line of its own",
			inputName(path), whose)
	}
}

// listed names the first few of some things.
func listed(names []string) string {
	const most = 5
	if len(names) > most {
		return strings.Join(names[:most], ", ") + " and others"
	}
	return strings.Join(names, " or ")
}
