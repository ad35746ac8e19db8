package analysis

import (
	"slices"
	"strconv"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/assent-pdp/assent/pdp/internal/call"
	"github.com/assent-pdp/assent/pdp/internal/policy/schema"
	"github.com/assent-pdp/assent/pdp/internal/policy/source"
)

// checkLines refuses each line that can never do what it says.
func (a *analyzer) checkLines() {
	atVote := a.reachedFrom(Ineligible)
	for _, d := range a.ordered {
		for _, b := range d.branches {
			name := contractName(b.rule)
			hasReviewer := atVote[b.rule] && (name == "" || name == Ineligible)
			b.eachLine(func(inner *block, l *line) {
				for _, r := range l.reads {
					a.checkDataPath(inner, l, r)
					a.checkEntriesForSlips(l, r)
					a.checkRead(inner, l, r, hasReviewer)
				}
				if l.calls(ast.ObjectGet) && !l.inLibrary {
					a.checkGet(inner, l)
					a.checkGetOfData(l)
				}
				a.checkSecretTest(inner, l)
				a.checkTest(inner, l)
			})
		}
	}
	a.checkNamedPaths()
}

func (a *analyzer) checkRead(b *block, l *line, r *read, hasReviewer bool) {
	v := r.value()
	if len(r.ref) == r.start || len(v.inputs) != 1 || len(v.tables) > 0 || v.isBuilt() {
		return
	}
	at, path := r.location(l), v.inputs[0]
	if secret := a.secretAt(b, path); secret != nil && len(secret) < len(path) {
		a.refuseSecretTest(at, secret)
	}
	switch {
	case l.inLibrary: // it may be written for more kinds of input than it gets here
	case path[0] == "reviewer" && !hasReviewer:
		a.Problems.AddAt(at, "input.reviewer exists only in ineligible, so this cannot hold: move the test there, "+
			"or name who may approve in a review's approvers")
	case !hasSchema(path):
		a.checkFixedPath(at, path)
	default:
		a.checkDeclared(at, path, b.tools, !b.owner.isGeneric())
	}
}

// isGeneric reports whether a document is a function of another package, which may serve many shapes of argument.
func (d *document) isGeneric() bool {
	return len(d.args) > 0 && len(d.branches) > 0 && !isOwnRule(d.branches[0].module)
}

// checkGet refuses object.get of a field that no schema declares, which would always give the default.
func (a *analyzer) checkGet(b *block, l *line) {
	if from := l.operands[0].input(); from != nil {
		found := l.operands[0]
		if keys, isPath := l.expr.Operand(1).Value.(*ast.Array); isPath && keys.IsGround() {
			keys.Foreach(func(key *ast.Term) { found = a.child(found, a.constantOf(key).asKey(), 0) })
		} else if !isPath {
			found = a.child(found, l.operands[1].asKey(), 0)
		}
		if path := found.input(); hasSchema(path) {
			a.checkDeclared(l.expr.Location, path, b.tools, !b.owner.isGeneric())
		}
	}
}

// checkFixedPath refuses a path that the parts of input whose shape is fixed do not have.
func (a *analyzer) checkFixedPath(at *ast.Location, path call.Path) {
	for i, key := range path {
		parent, name := path[:i], inputName(path[:i+1])
		known, fixed := inputKeys[parent.String()]
		_, notIndex := strconv.Atoi(key)
		switch {
		case !isLiteral(key):
		case fixed && !slices.Contains(known, key):
			a.Problems.AddAt(at, "%s never exists, so this cannot hold: %s", name, source.Suggest(key, known))
		case inputTypes[parent.String()] == schema.Array && notIndex != nil:
			a.Problems.AddAt(at, "%s never exists, so this cannot hold: write `%q in %s`", name, key, inputName(parent))
		case inputTypes[parent.String()] == schema.String:
			a.Problems.AddAt(at, "%s never exists, so this cannot hold: %s is a string", name, inputName(parent))
		}
	}
}

// checkDeclared refuses a path under args or state that none of some tools declares, or none at all if they are nil.
// Nothing checks such a value, and if its name is misspelt the rule never holds. Unless always is set, only a name that
// is plainly a slip is refused.
func (a *analyzer) checkDeclared(at *ast.Location, path call.Path, tools []string, always bool) {
	whose := "any schema"
	if tools != nil {
		whose = "the schema of " + listed(tools)
	} else {
		tools = a.tools
	}
	known := 0
	for _, tool := range tools {
		field := a.fieldFor(tool, path)
		if field.Presence != schema.Undeclared {
			return
		}
		known = max(known, field.Known)
	}
	if a.BrokenData || a.schemas.Broken || len(tools) == 0 {
		return
	}
	var names []string
	for _, tool := range tools {
		names = append(names, a.schemas.Of(tool).FieldNames(path[:known])...)
	}
	slices.Sort(names)
	fix := "add it under `properties` in data.schemas[tool]." + path[0]
	if meant := source.Nearest(path[known], names); meant != "" && (always || source.IsTypo(path[known], meant)) {
		fix = "did you mean " + meant + "?"
	} else if !always {
		return
	}
	a.Problems.AddAt(at, "%s is not declared in %s, so nothing checks it: %s", inputName(path[:known+1]), whose, fix)
}

// checkNamedPaths refuses a slip in a path that an entry of preconditions or editable spells out.
func (a *analyzer) checkNamedPaths() {
	for _, name := range []string{Preconditions, Editable} {
		d := a.contract(name)
		for i := 0; d != nil && i < len(d.branches); i++ {
			b := d.branches[i]
			if path := namedPath(spelledOut(b.value)); hasSchema(path) {
				a.checkDeclared(b.rule.Location, path, b.tools, name == Editable)
			}
		}
	}
}

func namedPath(entry any) (path call.Path) {
	switch entry := entry.(type) {
	case string:
		path, _ = call.ParsePath(entry)
	case []any:
		for _, key := range entry {
			name, isText := key.(string)
			if !isText {
				name = schema.SomeKey
			}
			path = append(path, name)
		}
	case call.Object:
		if path = namedPath(entry["path"]); path == nil {
			path = namedPath(entry["field"])
		}
	}
	return path
}
