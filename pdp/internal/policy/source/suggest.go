package source

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest gives the known name that name is probably a misspelling of, or "".
func Nearest(name string, known []string) string {
	if meant := TypoOf(name, known); meant != "" {
		return meant
	}
	best, bestDistance := "", min(len(name)/5, 2)+2
	if len(name) < 3 {
		bestDistance = 1
	}
	for _, candidate := range known {
		if max(len(name)-len(candidate), len(candidate)-len(name)) >= bestDistance {
			continue
		}
		distance := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate))
		if distance < bestDistance {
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

// IsTypo reports whether two different names are so alike that one must be a slip for the other: they differ only by
// case and separators, or by one letter after the first, or by two letters that have changed places.
func IsTypo(a, b string) bool {
	if a == b {
		return false
	}
	plain := strings.NewReplacer("_", "", "-", "", " ", "", ".", "")
	a, b = plain.Replace(strings.ToLower(a)), plain.Replace(strings.ToLower(b))
	if a == b {
		return true
	}
	if min(len(a), len(b)) < 3 || max(len(a)-len(b), len(b)-len(a)) > 1 {
		return false
	}
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	a, b = a[same:], b[same:]
	if len(a) == len(b) && len(a) >= 2 && a[0] == b[1] && a[1] == b[0] && a[2:] == b[2:] {
		return true
	}
	numbered := strings.IndexAny(a, "0123456789") == 0 || strings.IndexAny(b, "0123456789") == 0 // v1 and v2
	return same > 0 && !numbered && levenshtein.ComputeDistance(a, b) == 1
}

// TypoOf gives the known name that name is a slip for, or "".
func TypoOf(name string, known []string) string {
	for _, candidate := range known {
		if IsTypo(name, candidate) {
			return candidate
		}
	}
	return ""
}
