package call

import (
	"iter"
	"maps"
	"slices"
	"strconv"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
)

// Absent stands for a value that is not there, which is not the same as null.
var Absent any = absent{}

type absent struct{}

// Change is one field that differs between two values. Either side may be Absent.
type Change struct {
	Path     Path
	Old, New any
}

// Proto gives the change as cards and traces show it.
func (c Change) Proto() *assentv1.Change {
	return &assentv1.Change{Field: c.Path.Short(), OldJson: CanonicalOrEmpty(c.Old), NewJson: CanonicalOrEmpty(c.New)}
}

// CanonicalOrEmpty is Canonical, but gives "" for Absent.
func CanonicalOrEmpty(value any) string {
	if value == Absent {
		return ""
	}
	return Canonical(value)
}

// Diff yields the fields that differ between two values that lie at root, in order of their paths.
// An array that changes length is one change.
func Diff(root Path, before, after any) iter.Seq[Change] {
	return func(yield func(Change) bool) { diff(slices.Clip(root), before, after, yield) }
}

func diff(path Path, before, after any, yield func(Change) bool) (more bool) {
	switch before := before.(type) {
	case Object:
		if after, ok := after.(Object); ok {
			keys := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
			slices.Sort(keys)
			for _, key := range slices.Compact(keys) {
				if !diff(append(path, key), member(before, key), member(after, key), yield) {
					return false
				}
			}
			return true
		}
	case []any:
		if after, ok := after.([]any); ok && len(before) == len(after) {
			for i := range before {
				if !diff(append(path, strconv.Itoa(i)), before[i], after[i], yield) {
					return false
				}
			}
			return true
		}
	default:
		if before == after {
			return true
		}
	}
	return yield(Change{Path: slices.Clone(path), Old: before, New: after})
}

func member(object Object, key string) any {
	if value, present := object[key]; present {
		return value
	}
	return Absent
}
