package inbox

import (
	"iter"
	"maps"
	"slices"
	"strconv"

	"github.com/assent-pdp/assent/pdp/internal/call"
	"github.com/assent-pdp/assent/pdp/internal/visible"
)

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

// maxTableDepth is how far tables nest before a value is shown as JSON, so that it fits a phone.
const maxTableDepth = 4

// startDepth makes a large value show as JSON. As a table, its page would be many times its size.
func startDepth(text string) int {
	const largestTable = 32 << 10
	if len(text) > largestTable {
		return maxTableDepth
	}
	return 0
}

func hasMembers(value any) bool {
	object, _ := value.(call.Object)
	array, _ := value.([]any)
	return len(object)+len(array) > 0
}

// withoutMasks gives a value as JSON, with its secrets hidden.
func withoutMasks(value any) string { return visible.WithoutSecrets(call.Canonical(value)) }
