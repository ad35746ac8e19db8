package schema

import (
	"encoding/json"
	"math"
	"math/big"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/assent-pdp/assent/pdp/internal/call"
)

// quickCheck accepts, without allocating, values that plainly meet a plain schema. It never refuses:
// whatever it does not accept goes to the full validator. A nil one accepts nothing.
type quickCheck struct {
	*jsonschema.Schema
	types        []string // empty means any
	above, below float64  // strictly between these, a number meets every bound
	properties   map[string]*quickCheck
	items        *quickCheck
}

var quickKeywords = slices.Concat(noteKeywords, strings.Fields(`type enum required properties additionalProperties items
	minItems maxItems minLength maxLength pattern format minimum maximum exclusiveMinimum exclusiveMaximum writeOnly`))

// newQuickCheck gives nil for a schema that uses a keyword which quickCheck does not know.
func newQuickCheck(document any, s *jsonschema.Schema) *quickCheck {
	keywords, _ := document.(call.Object)
	if s == nil || document == false || s.Items != nil || asSchema(s.AdditionalProperties) != nil {
		return nil
	}
	for keyword := range keywords {
		if !slices.Contains(quickKeywords, keyword) && !strings.HasPrefix(keyword, "x-") {
			return nil
		}
	}
	q := &quickCheck{
		Schema:     s,
		above:      max(bound(s.Minimum, -1), bound(s.ExclusiveMinimum, -1)),
		below:      min(bound(s.Maximum, +1), bound(s.ExclusiveMaximum, +1)),
		properties: make(map[string]*quickCheck, len(s.Properties)),
		items:      newQuickCheck(keywords["items"], s.Items2020),
	}
	if s.Types != nil {
		q.types = s.Types.ToStrings()
	}
	properties, _ := keywords["properties"].(call.Object)
	for name, property := range s.Properties {
		q.properties[name] = newQuickCheck(properties[name], property)
	}
	return q
}

// bound rounds a limit. Rounding keeps order, so floats that differ compare as the exact values do.
func bound(limit *big.Rat, side int) float64 {
	if limit == nil {
		return math.Inf(side)
	}
	rounded, _ := limit.Float64()
	return rounded
}

func (q *quickCheck) accepts(value any) bool {
	if q == nil {
		return false
	}
	switch typed := value.(type) {
	case call.Object:
		return q.Enum == nil && q.hasType("object") && q.acceptsObject(typed)
	case []any:
		return q.Enum == nil && q.hasType("array") && within(len(typed), q.MinItems, q.MaxItems) &&
			(q.Items2020 == nil || !slices.ContainsFunc(typed, func(item any) bool { return !q.items.accepts(item) }))
	case string:
		return q.hasType("string") && q.lists(value) && within(utf8.RuneCountInString(typed), q.MinLength,
			q.MaxLength) &&
			(q.Pattern == nil || q.Pattern.MatchString(typed)) &&
			(q.Format == nil || q.Format.Validate(value) == nil)
	case json.Number:
		rounded, err := typed.Float64()
		return err == nil && q.above < rounded && rounded < q.below && q.lists(value) &&
			(q.hasType("number") || q.hasType("integer") && !strings.ContainsAny(string(typed), ".eE"))
	case bool:
		return q.hasType("boolean") && q.lists(value)
	default:
		return value == nil && q.hasType("null") && q.lists(value)
	}
}

func (q *quickCheck) acceptsObject(object call.Object) bool {
	for _, name := range q.Required {
		if _, present := object[name]; !present {
			return false
		}
	}
	for name, value := range object {
		property, declared := q.properties[name]
		if declared && !property.accepts(value) || !declared && q.AdditionalProperties == false {
			return false
		}
	}
	return true
}

func (q *quickCheck) hasType(name string) bool {
	return len(q.types) == 0 || slices.Contains(q.types, name)
}

func (q *quickCheck) lists(scalar any) bool {
	return q.Enum == nil || slices.Contains(q.Enum.Values, scalar)
}

func within(size int, least, most *int) bool {
	return (least == nil || size >= *least) && (most == nil || size <= *most)
}
