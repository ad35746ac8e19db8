package inbox

import (
	"iter"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/assent-pdp/assent/pdp/internal/call"
	"github.com/assent-pdp/assent/pdp/internal/visible"
)

// noLimits is for what the service has already taken.
var noLimits = call.Limits{Bytes: math.MaxInt, Depth: math.MaxInt}

// valueOf reads JSON that the ledger wrote, with its numbers exact. Empty text is call.Absent.
func valueOf(text string) any {
	if text == "" {
		return call.Absent
	}
	value, err := call.ParseJSON(text, noLimits)
	if err != nil {
		return text // shown as it is, which hides nothing
	}
	return value
}

// members yields an object's members by name, or an array's by index.
func members(value any) iter.Seq2[string, any] {
	return func(yield func(string, any) bool) {
		object, _ := value.(call.Object)
		for _, key := range slices.Sorted(maps.Keys(object)) {
			if !yield(key, object[key]) {
				return
			}
		}
		array, _ := value.([]any)
		for i, item := range array {
			if !yield(strconv.Itoa(i), item) {
				return
			}
		}
	}
}

// deepestTable is how far tables nest before a value is shown as JSON, so that it fits a phone.
const deepestTable = 4

// depthFor starts a large value too deep for tables, whose rows would make its page many times its size.
func depthFor(text string) int {
	const largestTable = 32 << 10
	if len(text) > largestTable {
		return deepestTable
	}
	return 0
}

func hasMembers(value any) bool {
	object, _ := value.(call.Object)
	array, _ := value.([]any)
	return len(object)+len(array) > 0
}

// withoutMasks gives a value as JSON, but for its secrets.
func withoutMasks(value any) string { return visible.WithoutSecrets(call.Canonical(value)) }
