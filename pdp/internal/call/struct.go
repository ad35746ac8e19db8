package call

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"

	"google.golang.org/protobuf/types/known/structpb"
)

// structFault is a bad value in a Struct. Its path is gathered on the way up, so that good values
// pay nothing for it.
type structFault struct {
	reversed Path
	cause    string
	inexact  bool
}

func (f *structFault) at(key string) *structFault {
	f.reversed = append(f.reversed, key)
	return f
}

func (f *structFault) within(root Path, exactForm string) error {
	slices.Reverse(f.reversed)
	where := append(root, f.reversed...).String()
	if f.inexact {
		return fmt.Errorf("%.200s: %s: use %s, which keeps it exactly", where, f.cause, exactForm)
	}
	return fmt.Errorf("%.200s: %s", where, f.cause)
}

// maxExact is where a float64 stops holding every integer: 2^53+1 arrives as 2^53.
const maxExact = 1 << 53

// valueBytes is about what a value takes on the wire, besides its key and its text.
const valueBytes = 8

const tooDeep = "nested deeper than the limit"

func (r *reading) fromStruct(in *structpb.Struct, depthLeft int) (Object, *structFault) {
	if depthLeft <= 0 {
		return nil, &structFault{cause: tooDeep}
	}
	object := make(Object, len(in.GetFields()))
	for key, field := range in.GetFields() {
		r.take(len(key))
		value, fault := r.fromValue(field, depthLeft-1)
		if fault != nil {
			return nil, fault.at(key)
		}
		object[key] = value
	}
	return object, nil
}

func (r *reading) fromValue(in *structpb.Value, depthLeft int) (any, *structFault) {
	if !r.take(valueBytes + len(in.GetStringValue())) {
		return nil, &structFault{cause: r.tooLarge().Error()}
	}
	switch kind := in.GetKind().(type) {
	case *structpb.Value_NullValue:
		return nil, nil
	case *structpb.Value_BoolValue:
		return kind.BoolValue, nil
	case *structpb.Value_StringValue:
		if r.sent && isMask(kind.StringValue) {
			return nil, &structFault{cause: errMask.Error()}
		}
		return kind.StringValue, nil
	case *structpb.Value_NumberValue:
		if !(math.Abs(kind.NumberValue) < maxExact) { // true of NaN too
			return nil, &structFault{cause: "a Struct number must be finite and its size below 2^53", inexact: true}
		}
		return fromFloat(kind.NumberValue), nil
	case *structpb.Value_StructValue:
		return r.fromStruct(kind.StructValue, depthLeft)
	case *structpb.Value_ListValue:
		if depthLeft <= 0 {
			return nil, &structFault{cause: tooDeep}
		}
		array := make([]any, len(kind.ListValue.GetValues()))
		for i, item := range kind.ListValue.GetValues() {
			var fault *structFault
			array[i], fault = r.fromValue(item, depthLeft-1)
			if fault != nil {
				return nil, fault.at(strconv.Itoa(i))
			}
		}
		return array, nil
	default:
		return nil, &structFault{cause: "the value has no kind"}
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
