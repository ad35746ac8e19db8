package ledger

import (
	"slices"
	"strconv"
	"strings"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
)

// origins gives the names that the log has had, oldest first, back to the first whose entry has been erased.
func (v *view) origins() (origins []*assentv1.LogOrigin, _ error) {
	for name, end := v.head.GetOrigin(), v.head.GetSize(); name != ""; {
		start, restored := restoredAt(name)
		origins = append(origins, &assentv1.LogOrigin{Name: name, StartIndex: start})
		if !restored || start >= end {
			break
		}
		e, err := v.entry(start)
		if err != nil {
			return nil, err
		}
		event, err := e.Event()
		if err != nil {
			return nil, err
		}
		name, end = event.GetRestored().GetPreviousOrigin(), start
	}
	slices.Reverse(origins)
	return origins, nil
}

// restoredAt reads the index that restart puts in an origin.
func restoredAt(origin string) (index int64, restored bool) {
	_, rest, _ := strings.Cut(origin, "/restored-at-")
	digits, _, _ := strings.Cut(rest, "-")
	index, err := strconv.ParseInt(digits, 10, 64)
	return index, err == nil
}
