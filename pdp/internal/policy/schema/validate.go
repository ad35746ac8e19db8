package schema

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/assent-pdp/assent/pdp/internal/call"
)

// check validates a part of a call and masks its secrets. The value itself is never changed.
func (s *Schema) check(
	part string, value call.Object, m masker,
) (masked call.Object, changed maskKind, faults []Violation) {
	if s == nil {
		return value, unmasked, nil
	}
	if !s.quick.accepts(value) {
		faults = s.explain(part, s.validate(value, m.recorded))
	}
	if len(faults) == 0 {
		// The model writes the args, and the runner the state.
		keys := caseCheck{siblings: part == "args"}
		keys.inObject(s.shape, value)
		faults = s.explain(part, keys.found)
	}
	if s.secrets == nil {
		return value, unmasked, faults
	}
	m.secrets, m.failed = s.secrets, len(faults) > 0
	masked, changed = m.maskObject(value, s.secrets.root)
	return masked, changed, faults
}

func (s *Schema) validate(value call.Object, recorded bool) []violation {
	excused := func(at call.Path) bool {
		if !recorded || s.secrets == nil {
			return false
		}
		found, _ := at.In(value)
		return call.IsMask(found) && s.secrets.secretWithin(at) != nil
	}
	switch {
	case fits(s.compiled, value, smallCheck):
		return failures(s.compiled, value, excused)
	case !fits(s.compiled, value, stepLimit(value)):
		return []violation{
			{nil, "would take too long to check against its schema: send fewer values, or nest them less deeply"},
		}
	case meets(s.compiled, value):
		return nil
	case recorded && s.secrets != nil: // only the details tell a mask from a fault
		return failures(s.compiled, value, excused)
	}
	var first search
	if first.in(s.compiled, value, nil); len(first.found) == 0 {
		return []violation{{nil, mismatch}}
	}
	return first.found
}

const (
	mismatch  = "does not match its schema"
	notAField = "is not a field of this tool"
)

// failures runs the validator on a value.
func failures(s *jsonschema.Schema, value any, excused func(call.Path) bool) []violation {
	err := s.Validate(value)
	if err == nil {
		return nil
	}
	if root, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		return violations(root, excused)
	}
	return []violation{{nil, "could not be checked"}}
}

type violation struct {
	at      call.Path
	problem string
}

// violations lists the failures under an error, except those of values that are excused.
func violations(err *jsonschema.ValidationError, excused func(call.Path) bool) (found []violation) {
	at := call.Path(err.InstanceLocation)
	if excused(at) {
		return nil
	}
	each := func(keys []string, problem string) []violation {
		for _, key := range keys {
			found = append(found, violation{slices.Concat(at, call.Path{key}), problem})
		}
		return found
	}
	switch k := err.ErrorKind.(type) {
	case *kind.Required:
		return each(k.Missing, "is required")
	case *kind.DependentRequired:
		return each(k.Missing, "is required with "+k.Prop)
	case *kind.Dependency:
		return each(k.Missing, "is required with "+k.Prop)
	case *kind.AdditionalProperties:
		return each(k.Properties, notAField)
	case *kind.PropertyNames:
		return each([]string{k.Property}, "is not an allowed name")
	case *kind.AnyOf, *kind.OneOf, *kind.Contains:
		var closest []violation
		for _, cause := range err.Causes {
			branch := violations(cause, excused)
			if len(branch) == 0 {
				return nil
			}
			if len(branch[0].at) > len(at) && (closest == nil || len(branch) < len(closest)) {
				closest = branch
			}
		}
		if _, isContains := k.(*kind.Contains); closest != nil && !isContains {
			return closest
		}
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		for _, cause := range err.Causes {
			found = append(found, violations(cause, excused)...)
		}
		if len(err.Causes) > 0 {
			return found
		}
	}
	return []violation{{at, describeViolation(err.ErrorKind)}}
}

func describeViolation(violated jsonschema.ErrorKind) string {
	switch k := violated.(type) {
	case *kind.Type:
		return "must be of type " + strings.Join(k.Want, " or ") + ", not " + k.Got
	case *kind.Enum:
		return "must be one of " + call.Canonical(k.Want)
	case *kind.Const:
		return "must be " + call.Canonical(k.Want)
	case *kind.Format:
		return "must be a valid " + k.Want
	case *kind.Pattern:
		return "must match " + k.Want
	case *kind.Minimum:
		return "must be at least " + decimal(k.Want)
	case *kind.Maximum:
		return "must be at most " + decimal(k.Want)
	case *kind.ExclusiveMinimum:
		return "must be above " + decimal(k.Want)
	case *kind.ExclusiveMaximum:
		return "must be below " + decimal(k.Want)
	case *kind.MultipleOf:
		return "must be a multiple of " + decimal(k.Want)
	case *kind.MinLength:
		return fmt.Sprintf("must have a length of at least %d", k.Want)
	case *kind.MaxLength:
		return fmt.Sprintf("must have a length of at most %d", k.Want)
	case *kind.MinItems:
		return fmt.Sprintf("must have %d or more items", k.Want)
	case *kind.MaxItems:
		return fmt.Sprintf("must have %d or fewer items", k.Want)
	case *kind.UniqueItems:
		return "must not repeat an item"
	case *kind.FalseSchema:
		return "is not allowed"
	case *kind.AnyOf:
		return "must have one of the forms that its schema allows"
	case *kind.OneOf:
		return "must have exactly one of the forms that its schema allows"
	}
	if keywords := violated.KeywordPath(); len(keywords) > 0 {
		return "does not meet its schema's " + keywords[0]
	}
	return mismatch
}

func decimal(r *big.Rat) string {
	digits, _ := r.FloatPrec()
	return r.FloatString(digits)
}

// explain says which field of the call each failure is about.
func (s *Schema) explain(part string, found []violation) []Violation {
	violations := make([]Violation, len(found))
	for i, v := range found {
		if secret := s.secrets.secretWithin(v.at); secret != nil && len(secret) < len(v.at) {
			v = violation{secret, mismatch} // the keys inside a secret are secret too
		}
		violations[i] = Violation{slices.Concat(call.Path{part}, v.at), v.problem}
	}
	return violations
}
