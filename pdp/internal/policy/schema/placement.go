package schema

import (
	"slices"

	"github.com/assent-pdp/assent/pdp/internal/call"
	"github.com/assent-pdp/assent/pdp/internal/policy/source"
)

// checkPlacement refuses schemas that would never be read.
func (l *loader) checkPlacement() {
	misplaced := func(at call.Path) {
		if value, _ := at.In(l.Data); looksLikeSchemas(value) {
			l.AddDataProblem(at, "is never checked: Assent reads schemas from data.schemas, "+
				"so put them under `schemas` in a file at the top of the folder")
		}
	}
	for key := range l.Data {
		if key != "schemas" && source.Nearest(key, []string{"schemas"}) != "" {
			misplaced(call.Path{key})
		}
	}
	for _, folder := range l.DataFolders() {
		misplaced(slices.Concat(folder, call.Path{"schemas"}))
	}
}

func looksLikeSchemas(value any) bool {
	tools, _ := value.(call.Object)
	for _, entry := range tools {
		if parts, _ := entry.(call.Object); parts["args"] != nil || parts["state"] != nil {
			return true
		}
	}
	return false
}
