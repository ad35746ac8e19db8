package source

import (
	"maps"
	"path"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/assent-pdp/assent/pdp/internal/call"
)

// Table is a *_test.yaml file, read as strictly as data is.
type Table struct {
	Name  string
	Value any

	source dataSource
}

// Line gives the line of the value at a path, or of the Nearest value around it.
func (t *Table) Line(at call.Path) int {
	line, _ := t.source.locate(at)
	return line
}

// TestFiles parses the files that Load leaves alone: Rego tests by file name, and tables in order.
func (s Files) TestFiles() (modules map[string]*ast.Module, tables []*Table, problems Problems) {
	p := newParsed()
	for _, name := range slices.Sorted(maps.Keys(s)) {
		if kindOf(name) != testFile {
			continue
		}
		switch text, ok := p.decode(name, s[name]); {
		case !ok:
		case path.Ext(name) == ".rego":
			p.parseRules(name, text)
		default:
			value, problems := parseYAML(name, text)
			if p.Problems = append(p.Problems, problems...); len(problems) == 0 {
				tables = append(tables, &Table{Name: name, Value: value, source: dataSource{name: name, text: text}})
			}
		}
	}
	return p.Modules, tables, p.Problems
}
