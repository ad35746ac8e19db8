package source

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest gives the known name that name is probably a misspelling of, or "".
func Nearest(name string, known []string) string {
	best, bestDistance := "", min(len(name)/5, 2)+2
	if len(name) < 3 {
		bestDistance = 1
	}
	for _, candidate := range known {
		if max(len(name)-len(candidate), len(candidate)-len(name)) >= bestDistance {
			continue
		}
		if distance := levenshtein.ComputeDistance(
			strings.ToLower(name),
			strings.ToLower(candidate),
		); distance < bestDistance {
			best, bestDistance = candidate, distance
		}
	}
	return best
}

// Suggest says which of the known names to use in place of name.
func Suggest(name string, known []string) string {
	if meant := Nearest(name, known); meant != "" {
		return "did you mean " + meant + "?"
	}
	return "use one of " + strings.Join(known, ", ")
}
