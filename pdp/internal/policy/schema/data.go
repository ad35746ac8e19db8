package schema

import (
	"maps"
	"slices"

	"github.com/assent-pdp/assent/pdp/internal/call"
	"github.com/assent-pdp/assent/pdp/internal/policy/source"
)

// dataSchemaKey is where in its data a policy may give a JSON Schema for the rest of that data.
const dataSchemaKey = "data_schema"

// checkData holds the data to its own schema, if it has one. The schemas themselves are left out.
func (l *loader) checkData() {
	document, present := l.Data[dataSchemaKey]
	if !present {
		if slip := source.TypoOf(dataSchemaKey, slices.Sorted(maps.Keys(l.Data))); slip != "" {
			l.AddDataProblem(call.Path{slip}, "is never checked: did you mean %s?", dataSchemaKey)
		}
		return
	}
	s := l.compileSchema(call.Path{dataSchemaKey}, document)
	if s == nil || l.BrokenData {
		return
	}
	data := maps.Clone(l.Data)
	delete(data, dataSchemaKey)
	delete(data, "schemas")
	for _, v := range s.validate(data, false) {
		l.reportData(s, v)
	}
}

func (l *loader) reportData(s *Schema, v violation) {
	if v.problem != notAField {
		l.AddDataProblem(v.at, "%s: correct it, or change %s", v.problem, dataSchemaKey)
		return
	}
	last := len(v.at) - 1
	known := Tool{Args: s}.FieldNames(slices.Concat(call.Path{"args"}, v.at[:last]))
	advice := "remove it"
	if len(known) > 0 {
		advice = source.Suggest(v.at[last], known)
	}
	l.AddDataProblem(v.at, "is not a setting that the rules read: %s (check its indentation too, or add it to %s)",
		advice, dataSchemaKey)
}
