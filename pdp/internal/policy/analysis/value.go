package analysis

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/assent-pdp/assent/pdp/internal/call"
	"github.com/assent-pdp/assent/pdp/internal/policy/schema"
)

// value says where a term's value can come from, as far as that is known at load. It lists every possibility.
type value struct {
	inputs []call.Path // places in input
	tables []entry     // places in data, or in a constant
	// A collection that a rule builds has fields, where their keys are known, and other members.
	fields  map[string]*value
	members *value
	// computed says that it can be the result of a built-in.
	computed bool
	// inexact says that the value can be there when its place is not, or the reverse. That is so after object.get, or
	// after a helper with conditions.
	inexact bool
	depends dependence
}

// dependence says what a value can vary with.
type dependence uint8

const (
	onTool     dependence = 1 << iota // input.tool
	onCall                            // anything else in input
	onState                           // input.state, which the model is not shown
	onFreeForm                        // a part of input that no schema describes
	onEntry                           // which entry of a table a loop has reached
)

// A path's key that is not known at load is schema.EachKey, schema.SomeKey or this, which is input.tool itself.
const toolKey = "\x00tool"

func isLiteral(key string) bool { return !strings.HasPrefix(key, "\x00") }

func isFixed(path call.Path) bool {
	return !slices.ContainsFunc(path, func(key string) bool { return !isLiteral(key) })
}

var toolPath = call.Path{"tool"}

// union gives a value that can be any of these.
func union(values ...*value) *value {
	if len(values) == 1 && values[0] != nil {
		return values[0]
	}
	all := &value{}
	for _, v := range values {
		if v == nil {
			continue
		}
		all.inputs = appendNew(all.inputs, v.inputs, slices.Equal, math.MaxInt)
		all.tables = appendNew(all.tables, v.tables, entry.equal, maxEntries)
		for key, field := range v.fields {
			if all.fields == nil {
				all.fields = map[string]*value{}
			}
			all.fields[key] = union(all.fields[key], field)
		}
		if v.members != nil {
			all.members = union(all.members, v.members)
		}
		all.computed, all.inexact = all.computed || v.computed, all.inexact || v.inexact
		all.depends |= v.depends
	}
	if len(all.tables) > maxEntries {
		all.tables, all.computed = nil, true
	}
	return all
}

// maxEntries bounds the constants that one value is known to be, as for a set with a thousand rules.
const maxEntries = 64

// appendNew stops once the list is longer than limit.
func appendNew[T any](list, more []T, equal func(a, b T) bool, limit int) []T {
	for _, item := range more {
		if len(list) <= limit && !slices.ContainsFunc(list, func(old T) bool { return equal(old, item) }) {
			list = append(list, item)
		}
	}
	return list
}

// computedFrom gives the result of a built-in.
func computedFrom(operands ...*value) *value {
	result := &value{computed: true}
	for _, operand := range operands {
		result.depends |= operand.depends
	}
	return result
}

func collectionOf(member *value) *value { return &value{members: member, depends: member.depends} }

func (v *value) madeInexact() *value {
	copied := *v
	copied.inexact = true
	return &copied
}

// isBuilt reports whether the value can be one that the rules make, and not one that they read.
func (v *value) isBuilt() bool { return v.computed || v.fields != nil || v.members != nil }

// input gives the one place in input that the value is, or nil.
func (v *value) input() call.Path {
	if len(v.inputs) != 1 || len(v.tables) > 0 || v.isBuilt() || v.inexact {
		return nil
	}
	return v.inputs[0]
}

// inputOrConstant gives the one place in input that the value can be, and the constants that can stand in for it.
func (v *value) inputOrConstant() (path call.Path, constants []any) {
	if len(v.inputs) != 1 || v.isBuilt() {
		return nil, nil
	}
	constants, known := (&value{tables: v.tables}).valuesFor("")
	if !known && len(v.tables) > 0 {
		return nil, nil
	}
	return v.inputs[0], constants
}

func (v *value) isTool() bool { return slices.Equal(v.input(), toolPath) }

// onlyTables reports whether the value is always a part of data or a constant.
func (v *value) onlyTables() bool { return len(v.tables) > 0 && len(v.inputs) == 0 && !v.isBuilt() }

// constant gives the value if it is always the same.
func (v *value) constant() (any, bool) {
	if !v.onlyTables() || len(v.tables) > 1 || !isFixed(v.tables[0].path) {
		return nil, false
	}
	found := v.tables[0].lookUp("")
	if len(found.values) != 1 {
		return nil, false
	}
	return found.values[0], true
}

// asKey gives the value as a key in a path.
func (v *value) asKey() string {
	switch constant, _ := v.constant(); schema.TypeOf(constant) {
	case schema.String, schema.Number:
		if key := fmt.Sprint(constant); isLiteral(key) {
			return key
		}
	}
	if v.isTool() {
		return toolKey
	}
	return schema.SomeKey
}

// child gives the member under a key, which depends on whatever the key does.
func (a *analyzer) child(v *value, key string, keyDepends dependence) *value {
	child := &value{computed: v.computed, inexact: v.inexact, depends: keyDepends}
	if v.computed || len(v.tables) > 0 {
		child.depends |= v.depends
	}
	for _, path := range v.inputs {
		inputKey := key
		if key == toolKey {
			inputKey = schema.SomeKey
		}
		path = slices.Concat(path, call.Path{inputKey})
		child.inputs, child.depends = append(child.inputs, path), child.depends|a.dependenceOf(path)
	}
	for _, e := range v.tables {
		child.tables = append(child.tables, entry{e.table, slices.Concat(e.path, call.Path{key})})
		if key == schema.EachKey {
			child.depends |= onEntry
		}
	}
	switch {
	case v.fields == nil && v.members == nil:
		return child
	case isLiteral(key):
		return union(child, v.fields[key], v.members)
	default:
		all := []*value{child, v.members}
		for _, name := range slices.Sorted(maps.Keys(v.fields)) {
			all = append(all, v.fields[name])
		}
		return union(all...)
	}
}

// String tells values apart, so that a helper is analysed once for each way in which it is called.
func (v *value) String() string {
	if v == nil {
		return ""
	}
	var text strings.Builder
	fmt.Fprintf(&text, "(%q %v %v %d", v.inputs, v.computed, v.inexact, v.depends)
	for _, e := range v.tables {
		fmt.Fprintf(&text, " %p%q", e.table, e.path)
	}
	for _, key := range slices.Sorted(maps.Keys(v.fields)) {
		fmt.Fprintf(&text, " %q%v", key, v.fields[key])
	}
	return text.String() + v.members.String() + ")"
}
