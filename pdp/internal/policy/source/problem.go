package source

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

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

// Problems is the error of a policy that does not load: all that was found, by file and line.
type Problems []Problem

// maxShown keeps one slip that a large data file repeats from filling the screen.
const maxShown = 100

func (ps Problems) Error() string {
	var lines []string
	for _, p := range ps[:min(len(ps), maxShown)] {
		lines = append(lines, p.Error())
	}
	if len(ps) > maxShown {
		lines = append(lines, fmt.Sprintf("and %d more", len(ps)-maxShown))
	}
	return strings.Join(lines, "\n")
}

// Add reports a problem at a file and line.
func (ps *Problems) Add(file string, line int, format string, args ...any) {
	*ps = append(*ps, Problem{File: file, Line: line, Message: fmt.Sprintf(format, args...)})
}

// AddAt reports a problem at a place in the rules, which may be nil.
func (ps *Problems) AddAt(at *ast.Location, format string, args ...any) {
	if at == nil {
		at = &ast.Location{}
	}
	ps.Add(at.File, at.Row, format, args...)
}

// Sorted orders the problems by file and line, and drops repeats.
func (ps Problems) Sorted() Problems {
	slices.SortFunc(ps, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(ps)
}

// Places gives the file and line of each problem that has them, without repeats if the problems are sorted.
func (ps Problems) Places() (places []string) {
	for _, p := range ps {
		switch {
		case p.Line > 0:
			places = append(places, fmt.Sprintf("%s:%d", p.File, p.Line))
		case p.File != "":
			places = append(places, p.File)
		}
	}
	return slices.Compact(places)
}
