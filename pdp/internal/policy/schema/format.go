package schema

import (
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/assent-pdp/assent/pdp/internal/call"
	"github.com/assent-pdp/assent/pdp/internal/policy/source"
)

const passwordFormat = "password"

var (
	// CheckedFormats are those that a value is tested against.
	CheckedFormats = strings.Fields(
		`date date-time duration email hostname ipv4 ipv6 iri iri-reference json-pointer period
		regex relative-json-pointer semver time uri uri-reference uri-template uuid`,
	)
	// NoteFormats say how a value is stored or shown, and promise no check.
	NoteFormats = strings.Fields(
		`base64 base64url binary byte commonmark decimal double float html int int8 int16 int32 int64
		int-or-string markdown password textarea uint uint8 uint16 uint32 uint64`,
	)
)

// checkFormat refuses a format that JSON Schema would ignore.
func (l *loader) checkFormat(at call.Path, value any) {
	if name, ok := value.(string); ok && !slices.Contains(CheckedFormats, name) && !slices.Contains(NoteFormats, name) {
		l.AddDataProblem(at,
			"is %q, which checks nothing: %s (or write a pattern, or keep it as a note under x-format)", name,
			source.Suggest(name, CheckedFormats))
	}
}

// adapt changes a compiled schema to what Assent means by it.
func adapt(root *jsonschema.Schema) {
	for _, s := range subschemas(root) {
		if s.Format != nil && s.Format.Name == passwordFormat {
			s.WriteOnly = true
		}
		if s.PropertyNames != nil {
			s.Extensions, s.PropertyNames = append(s.Extensions, propertyNames{s.PropertyNames}), nil
		}
	}
}

// propertyNames stands in for the validator's own check, which can report a name under another
// object's path, and so take it out of the secret that it lies in.
type propertyNames struct{ schema *jsonschema.Schema }

func (p propertyNames) Validate(ctx *jsonschema.ValidatorContext, value any) {
	object, _ := value.(call.Object)
	for name := range object {
		if !meets(p.schema, name) {
			ctx.AddError(&kind.PropertyNames{Property: name})
		}
	}
}
