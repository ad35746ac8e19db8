package analysis

import (
	"strconv"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/assent-pdp/assent/pdp/internal/call"
)

// Literal is an entry as far as its rule spells it out, so that a malformed one can be refused before any call meets
// it.
type Literal struct {
	Rule string
	At   *ast.Location
	// Entry is plain JSON, with Varies in place of each part that depends on the call.
	Entry any
}

// Varies stands for a part of a Literal that is not known at load.
var Varies = new(int)

func (a *analyzer) literals() (literals []Literal) {
	for _, name := range contractRules {
		d := a.contract(name)
		for i := 0; d != nil && i < len(d.branches); i++ {
			b := d.branches[i]
			written := b.value
			if last := b.lines[len(b.lines)-1]; last.outputs.Contains(placedVar) {
				written = last.operands[0]
			}
			if entry := spelledOut(written); entry != Varies {
				literals = append(literals, Literal{Rule: name, At: b.rule.Location, Entry: entry})
			}
		}
	}
	return literals
}

// spelledOut gives a value as far as it is the same in every call.
func spelledOut(v *value) any {
	if constant, known := v.constant(); known {
		return asJSON(constant)
	}
	if v.fields == nil || v.computed || len(v.inputs) > 0 || len(v.tables) > 0 || v.members != nil || v.inexact {
		return Varies
	}
	if _, isArray := v.fields["0"]; isArray {
		list := make([]any, len(v.fields))
		for i := range list {
			if list[i] = Varies; v.fields[strconv.Itoa(i)] != nil {
				list[i] = spelledOut(v.fields[strconv.Itoa(i)])
			}
		}
		return list
	}
	object := call.Object{}
	for key, field := range v.fields {
		object[key] = spelledOut(field)
	}
	return object
}

// asJSON turns the sets in a constant into lists, as a rule's result has them.
func asJSON(constant any) any {
	switch constant := constant.(type) {
	case call.Object:
		object := make(call.Object, len(constant))
		for key, member := range constant {
			object[key] = asJSON(member)
		}
		return object
	case set, []any:
		list := []any{}
		for _, member := range membersOf(constant) {
			list = append(list, asJSON(member))
		}
		return list
	default:
		return constant
	}
}
