package analysis

import (
	"maps"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/assent-pdp/assent/pdp/internal/call"
	"github.com/assent-pdp/assent/pdp/internal/policy/source"
)

// checkDataPath refuses a path into data that leads nowhere, if that can loosen the answer or is plainly a slip.
func (a *analyzer) checkDataPath(b *block, l *line, r *read) {
	n := slices.IndexFunc(r.values[r.start:], func(v *value) bool {
		return isAbsent(v) && a.rulesAt(v.tables[0]) == nil
	}) + r.start
	if a.BrokenData || n <= r.start {
		return // a name for a missing value is judged where it is given
	}
	e := r.values[n].tables[0]
	key := e.path[len(e.path)-1]
	if !isLiteral(key) {
		return
	}
	meant := source.TypoOf(key, a.keysBeside(r.values[n].tables))
	loosens := a.restricting[l]
	isData := slices.ContainsFunc(r.values[n].tables, func(e entry) bool { return e.isData && isFixed(e.path) })
	isParameter := b.owner.replacesInput && !r.ref.HasPrefix(ast.DefaultRootRef)
	if meant == "" && (!loosens || !isData || isParameter || b.owner.standsInFor(b)) {
		return
	}
	name := sourceText(r.location(l))
	if e.isData {
		name = dataName(e.path)
	}
	a.Problems.AddAt(r.location(l), "%s does not exist, so this cannot hold: %s", name, a.adviseOnData(r, n))
}

// checkGetOfData refuses object.get of a setting whose name is a slip, which would always give the default.
func (a *analyzer) checkGetOfData(l *line) {
	key := l.operands[1].asKey()
	found := a.child(l.operands[0], key, 0)
	if a.BrokenData || !isLiteral(key) || !isAbsent(found) || !found.tables[0].isData {
		return
	}
	if meant := source.TypoOf(key, a.keysBeside(found.tables)); meant != "" {
		a.Problems.AddAt(l.expr.Location, "%s does not exist: did you mean %s?", dataName(found.tables[0].path), meant)
	}
}

// checkEntriesForSlips refuses a table in which some entries have a setting, and another has a slip for it.
func (a *analyzer) checkEntriesForSlips(l *line, r *read) {
	for _, v := range r.values[r.start+1:] {
		if len(v.tables) != 1 || !v.tables[0].isData || isFixed(v.tables[0].path) || isAbsent(v) {
			continue
		}
		e := v.tables[0]
		key := e.path[len(e.path)-1]
		if !isLiteral(key) || e.isInEveryParent() {
			continue
		}
		// A name that stands beside the setting anywhere is another setting.
		beside, instead := map[string]bool{}, map[string]bool{}
		for _, parent := range e.parent().lookUp("").values {
			object, _ := parent.(call.Object)
			names := instead
			if _, has := object[key]; has {
				names = beside
			}
			for name := range object {
				names[name] = true
			}
		}
		for _, name := range slices.Sorted(maps.Keys(instead)) {
			if !beside[name] && source.TypoOf(name, []string{key}) != "" && !a.isNamedByRules(name) {
				a.Problems.AddAt(r.location(l), "%s is read here, and one entry has %s%s: did you mean %s?",
					dataName(e.path), name, a.whereIs(v, name), key)
			}
		}
	}
}

func (a *analyzer) isNamedByRules(name string) bool {
	return a.constants[ast.StringTerm(name).String()] != nil
}

// isAbsent reports whether a value is a place in a table that has nothing there, whatever the call.
func isAbsent(v *value) bool {
	return v.onlyTables() && !slices.ContainsFunc(v.tables, func(e entry) bool { return !e.lookUp("").isAbsent() })
}

// standsInFor reports whether a default, an else or another definition gives the document's value when one of its
// blocks lacks the data to work it out.
func (d *document) standsInFor(b *block) bool {
	i := slices.IndexFunc(d.branches, func(own *branch) bool { return own.block == b })
	return i >= 0 && d.depth == 0 && (d.fallback != nil || len(d.branches) > 1) && !ast.IsConstant(b.results[0].Value)
}

// keysBeside lists what the parents of some entries do have, in data and in rules.
func (a *analyzer) keysBeside(entries []entry) (known []string) {
	for _, e := range entries {
		parent := e.parent()
		for _, value := range parent.lookUp("").values {
			object, _ := value.(call.Object)
			known = slices.AppendSeq(known, maps.Keys(object))
		}
		node := a.rulesAt(parent)
		for i := 0; node != nil && i < len(node.Sorted); i++ {
			known = append(known, strings.Trim(node.Sorted[i].String(), `"`))
		}
	}
	slices.Sort(known)
	return slices.Compact(known)
}

// rulesAt gives the package, or the packages, at a place in data, or nil.
func (a *analyzer) rulesAt(e entry) *ast.TreeNode {
	if !e.isData {
		return nil
	}
	node := a.compiler.RuleTree.Child(ast.DefaultRootDocument.Value)
	for i := 0; node != nil && i < len(e.path); i++ {
		node = node.Child(ast.String(e.path[i]))
	}
	return node
}

// adviseOnData says what to do about a reference whose first n terms lead nowhere. It never suggests an empty value,
// which would switch the rule off as surely as the missing one does.
func (a *analyzer) adviseOnData(r *read, n int) string {
	entries := r.values[n].tables
	missing := entries[0].path
	if meant := source.Nearest(missing[len(missing)-1], a.keysBeside(entries)); meant != "" {
		return "did you mean " + meant + "?"
	}
	for _, key := range slices.Backward(r.value().tables[0].path[len(missing)-1:]) {
		if found := findKey(a.Data, key); found != nil {
			file, _ := a.Locate(found)
			return "did you mean data." + found.String() + ", from " + file +
				"? A data file's folder is part of the path, and its name is not"
		}
	}
	const fallBack = "or read it in a rule that falls back on a safe value with `default` or `else`"
	if len(missing) == 1 {
		return "add the data file or the package that holds it, " + fallBack
	}
	return "give it its value in a data file, " + fallBack
}

// findKey gives the shortest path in the data, outside the schemas, that ends in key.
func findKey(data call.Object, key string) call.Path {
	for queue := []call.Path{nil}; len(queue) > 0; queue = queue[1:] {
		value, _ := queue[0].In(data)
		object, _ := value.(call.Object)
		if _, found := object[key]; found {
			return append(queue[0], key)
		}
		for _, name := range slices.Sorted(maps.Keys(object)) {
			_, nested := object[name].(call.Object)
			if nested && (queue[0] != nil || name != "schemas" && name != "data_schema") {
				queue = append(queue, slices.Concat(queue[0], call.Path{name}))
			}
		}
	}
	return nil
}
