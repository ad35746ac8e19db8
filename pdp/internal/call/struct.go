package call

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"

	"google.golang.org/protobuf/types/known/structpb"
)

// badValue says why a value in a Struct was refused. Its path is gathered on the way up, so that
// good values pay nothing for it.
type badValue struct {
	reversed Path
	cause    string
	inexact  bool
}

func (b *badValue) at(key string) *badValue {
	b.reversed = append(b.reversed, key)
	return b
}

func (b *badValue) within(root Path, exactForm string) error {
	slices.Reverse(b.reversed)
	where := append(root, b.reversed...).String()
	if b.inexact {
		return fmt.Errorf("%.200s: %s: use %s, which keeps it exactly", where, b.cause, exactForm)
	}
	return fmt.Errorf("%.200s: %s", where, b.cause)
}

// maxExact is where a float64 stops holding every integer: 2^53+1 arrives as 2^53.
const maxExact = 1 << 53

// valueBytes is about what a value takes on the wire, besides its key and its text.
const valueBytes = 8

const tooDeep = "nested deeper than the limit"

func (r *reading) fromStruct(in *structpb.Struct, depthLeft int) (Object, *badValue) {
	if depthLeft <= 0 {
		return nil, &badValue{cause: tooDeep}
	}
	object := make(Object, len(in.GetFields()))
	for key, field := range in.GetFields() {
		r.take(len(key))
		value, bad := r.fromValue(field, depthLeft-1)
		if bad != nil {
			return nil, bad.at(key)
		}
		object[key] = value
	}
	return object, nil
}

func (r *reading) fromValue(in *structpb.Value, depthLeft int) (any, *badValue) {
	if !r.take(valueBytes + len(in.GetStringValue())) {
		return nil, &badValue{cause: r.tooLarge().Error()}
	}
	switch kind := in.GetKind().(type) {
	case *structpb.Value_NullValue:
		return nil, nil
	case *structpb.Value_BoolValue:
		return kind.BoolValue, nil
	case *structpb.Value_StringValue:
		if r.sent && isMask(kind.StringValue) {
			return nil, &badValue{cause: errMask.Error()}
		}
		return kind.StringValue, nil
	case *structpb.Value_NumberValue:
		if !(math.Abs(kind.NumberValue) < maxExact) { // true of NaN too
			return nil, &badValue{cause: "a Struct number must be finite and its size below 2^53", inexact: true}
		}
		return fromFloat(kind.NumberValue), nil
	case *structpb.Value_StructValue:
		return r.fromStruct(kind.StructValue, depthLeft)
	case *structpb.Value_ListValue:
		if depthLeft <= 0 {
			return nil, &badValue{cause: tooDeep}
		}
		array := make([]any, len(kind.ListValue.GetValues()))
		for i, item := range kind.ListValue.GetValues() {
			var bad *badValue
			array[i], bad = r.fromValue(item, depthLeft-1)
			if bad != nil {
				return nil, bad.at(strconv.Itoa(i))
			}
		}
		return array, nil
	default:
		return nil, &badValue{cause: "the value has no kind"}
	}
}

// ToStruct gives an object as a Struct, unless that would change one of its numbers.
func ToStruct(object Object) (_ *structpb.Struct, exact bool) {
	fields := make(map[string]*structpb.Value, len(object))
	for key, value := range object {
		fields[key], exact = toValue(value)
		if !exact {
			return nil, false
		}
	}
	return &structpb.Struct{Fields: fields}, true
}

func toValue(value any) (_ *structpb.Value, exact bool) {
	switch value := value.(type) {
	case json.Number:
		f, err := value.Float64()
		return structpb.NewNumberValue(f), err == nil && math.Abs(f) < maxExact && fromFloat(f) == value
	case Object:
		fields, exact := ToStruct(value)
		return structpb.NewStructValue(fields), exact
	case []any:
		items := make([]*structpb.Value, len(value))
		for i, item := range value {
			items[i], exact = toValue(item)
			if !exact {
				return nil, false
			}
		}
		return structpb.NewListValue(&structpb.ListValue{Values: items}), true
	default:
		scalar, err := structpb.NewValue(value)
		return scalar, err == nil
	}
}
