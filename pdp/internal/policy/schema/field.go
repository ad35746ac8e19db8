package schema

import (
	"strconv"

	"github.com/assent-pdp/assent/pdp/internal/call"
)

// Presence says whether a call that passes its schemas can lack a field.
type Presence int

// From the most certain to the least.
const (
	// Required fields are always there, or have a default.
	Required Presence = iota
	// Conditional fields are declared, and whether they are required depends on the rest of the call.
	Conditional
	// Optional fields are declared, and any call may leave them out.
	Optional
	// FreeForm fields lie beneath a property whose members the schema does not describe.
	FreeForm
	// Undeclared fields are none of the tool's.
	Undeclared
)

// In a path given to Tool.Field, these stand for a key that is not known until a rule runs.
const (
	// EachKey is a key that a loop takes from the value, so the member is there.
	EachKey = "\x00each"
	// SomeKey is any other key.
	SomeKey = "\x00some"
)

// Field is what a tool's schemas say about a path.
type Field struct {
	Presence Presence
	Types    Types
	// Enum lists the values that the field can have, or is nil.
	Enum []any
	// Opaque says that the schema does not describe what the field holds or, if it is Undeclared, any of its siblings.
	Opaque bool
	// Known is, for an Undeclared field, how many keys of the path are declared.
	Known int
}

// IsList reports whether the field is an array whenever it has a value.
func (f Field) IsList() bool { return f.Types&^Null == Array }

// Field describes a path that starts with "args" or "state".
func (t Tool) Field(path call.Path) Field {
	field, _ := t.follow(path)
	return field
}

// FieldNames lists the fields that are declared at a path.
func (t Tool) FieldNames(path call.Path) []string {
	if _, at := t.follow(path); at != nil {
		return at.fieldNames()
	}
	return nil
}

func (t Tool) follow(path call.Path) (Field, *shape) {
	at, presence := noShape, Required
	if s := t.Part(path[0]); s != nil {
		at = s.shape
	}
	for depth := 1; depth < len(path); depth++ {
		next := at.step(path[depth])
		switch {
		case next.shape != nil && path[depth] == EachKey:
			at, presence = next.shape, Required // a loop that has come to a member has found all that leads to it
		case next.shape != nil:
			at, presence = next.shape, max(presence, next.presence)
		case at.freeForm && (depth > 1 || len(at.fields) > 0):
			return Field{Presence: FreeForm, Types: AnyType, Opaque: true}, nil
		case t.catchAll:
			return Field{Presence: Optional, Types: AnyType}, nil
		case path[depth] == EachKey || path[depth] == SomeKey:
			return at.unnamedField(presence, path[depth:]), nil
		default:
			return Field{Presence: Undeclared, Types: AnyType, Known: depth, Opaque: at.freeForm}, nil
		}
	}
	return Field{Presence: presence, Types: at.types, Enum: at.enum, Opaque: at.freeForm}, at
}

// noShape is that of a part that has no schema.
var noShape = &shape{types: Object, freeForm: true}

// step follows one key. The member has no shape if the schema does not describe it.
func (s *shape) step(key string) member {
	inner := s.items
	if inner == nil && len(s.fields) == 0 {
		inner = s.others
	}
	switch key {
	case EachKey:
		return member{shape: inner, presence: Required}
	case SomeKey:
		return member{shape: inner, presence: Conditional}
	}
	if m := s.member(key); m != nil {
		return *m
	}
	if _, err := strconv.Atoi(key); err == nil {
		return member{shape: s.items, presence: Conditional}
	}
	return member{}
}

// unnamedField describes a path whose first key could be any of the shape's fields.
func (s *shape) unnamedField(presence Presence, rest call.Path) Field {
	if len(rest) > 1 || rest[0] == SomeKey {
		presence = max(presence, Conditional)
	}
	return Field{Presence: presence, Types: AnyType, Opaque: s.freeForm}
}
