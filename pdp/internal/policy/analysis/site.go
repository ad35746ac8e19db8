package analysis

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/assent-pdp/assent/pdp/internal/call"
	"github.com/assent-pdp/assent/pdp/internal/policy/source"
)

// site is a place where a probe can find a value missing. A probe gives the site's number, and then the keys of its
// path that are known only at run time.
type site struct {
	at *ast.Location
	// path starts with "input" or "data". If the value is neither, text has it as the author wrote it.
	path call.Path
	text string
}

// Missing is a value without which a restricting rule could not be decided.
type Missing struct {
	// Field is the value's path in the call, such as args.currency, or nil if it is not in the call.
	Field call.Path
	source.Problem
}

// Missing reads one of the reasons that a probe gave.
func (c *Compiled) Missing(why any) Missing {
	parts := why.([]any)
	number, _ := parts[0].(json.Number).Int64()
	s, keys := c.sites[number], parts[1:]
	path := slices.Clone(s.path)
	for i, key := range path {
		if !isLiteral(key) {
			if keys[0] != nil {
				path[i] = fmt.Sprintf("%.100v", fmt.Sprint(keys[0]))
			}
			keys = keys[1:]
		}
	}
	m := Missing{Problem: source.Problem{File: s.at.File, Line: s.at.Row}}
	advice := "give the rule a value for this case, or test for it first"
	if len(path) > 0 && path[0] == "input" {
		advice = "send the field, or have the policy give it a default or test for it first"
		if isFixed(path) {
			m.Field = path[1:]
		}
	}
	m.Message = fmt.Sprintf("%s is missing, and the rule cannot be decided without it: %s",
		cmp.Or(s.text, pathName(path)), advice)
	return m
}

// siteAt adds a site that is known only by its text, and gives the reason for it.
func (a *analyzer) siteAt(at *ast.Location, text string) *ast.Term {
	a.sites = append(a.sites, site{at: cmp.Or(at, &ast.Location{}), text: text})
	return ast.ArrayTerm(ast.IntNumberTerm(len(a.sites) - 1))
}

// siteOf adds a site for the first n terms of a reference, and gives the reason for it.
func (a *analyzer) siteOf(l *line, r *read, n int) *ast.Term {
	v := r.values[n]
	var path call.Path
	switch {
	case n > r.start && len(v.inputs) == 1:
		path = slices.Concat(call.Path{"input"}, v.inputs[0])
	case n > r.start && v.onlyTables() && len(v.tables) == 1 && v.tables[0].isData:
		path = slices.Concat(call.Path{"data"}, v.tables[0].path)
	default:
		return a.siteAt(r.location(l), sourceText(r.location(l)))
	}
	why := []*ast.Term{ast.IntNumberTerm(len(a.sites))}
	a.sites = append(a.sites, site{at: r.location(l), path: path})
	for i, key := range path {
		if isLiteral(key) {
			continue
		}
		// The model reads the message, and it is not shown the state.
		term := r.termFor(len(path), i, n)
		if at := slices.Index(r.ref, term); at < 0 || r.keys[at] != nil && r.keys[at].depends&onState != 0 ||
			r.keys[at] == nil && r.values[at].depends&onState != 0 {
			term = ast.NullTerm()
		}
		why = append(why, term)
	}
	return ast.ArrayTerm(why...)
}

func (r *read) location(l *line) *ast.Location {
	return cmp.Or(r.term.Location, l.expr.Location, &ast.Location{})
}

func sourceText(at *ast.Location) string {
	if at == nil || len(at.Text) == 0 {
		return "a value"
	}
	return fmt.Sprintf("%.200s", strings.Join(strings.Fields(string(at.Text)), " "))
}

// pathName writes a path as Rego would, with [_] for each key that is not known.
func pathName(path call.Path) string {
	var name strings.Builder
	for i, key := range path {
		switch {
		case key == toolKey:
			name.WriteString("[input.tool]")
		case !isLiteral(key):
			name.WriteString("[_]")
		case i == 0:
			name.WriteString(key)
		default:
			name.WriteString(strings.TrimPrefix(call.Path{"x", key}.String(), "x"))
		}
	}
	return name.String()
}

func inputName(path call.Path) string { return pathName(slices.Concat(call.Path{"input"}, path)) }
func dataName(path call.Path) string  { return pathName(slices.Concat(call.Path{"data"}, path)) }
