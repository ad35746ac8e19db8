package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/open-policy-agent/opa/v1/ast"
)

// Problem is one reason why a policy does not load.
type Problem struct {
	File    string `json:"file"`    // empty if no one file is at fault
	Line    int    `json:"line"`    // zero if no one line is
	Message string `json:"message"` // the cause and the fix
}

func (p Problem) Error() string {
	switch {
	case p.File == "":
		return p.Message
	case p.Line == 0:
		return p.File + ": " + p.Message
	default:
		return fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Message)
	}
}

// Problems is the error that Load returns: all that it found, by file and line.
type Problems []Problem

func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.Error()
	}
	return strings.Join(lines, "\n")
}

func (ps *Problems) add(file string, line int, format string, args ...any) {
	*ps = append(*ps, Problem{File: file, Line: line, Message: fmt.Sprintf(format, args...)})
}

func (ps *Problems) addAt(at *ast.Location, format string, args ...any) {
	if at == nil {
		at = &ast.Location{}
	}
	ps.add(at.File, at.Row, format, args...)
}

// Sorted orders the problems by file and line, and drops repeats.
func (ps Problems) Sorted() Problems {
	slices.SortFunc(ps, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(ps)
}

// nearest gives the known name that name is probably a misspelling of, or "".
func nearest(name string, known []string) string {
	best, bestDistance := "", min(len(name)/5, 2)+2
	if len(name) < 3 {
		bestDistance = 1
	}
	for _, candidate := range known {
		if max(len(name)-len(candidate), len(candidate)-len(name)) >= bestDistance {
			continue
		}
		if distance := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate)); distance < bestDistance {
			best, bestDistance = candidate, distance
		}
	}
	return best
}

// Suggest says which of the known names to use in place of name.
func Suggest(name string, known []string) string {
	if meant := nearest(name, known); meant != "" {
		return "did you mean " + meant + "?"
	}
	return "use one of " + strings.Join(known, ", ")
}
