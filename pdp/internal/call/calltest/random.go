// Package calltest makes random values for property tests.
package calltest

import (
	"encoding/json"
	"math/rand/v2"

	"github.com/assent-pdp/assent/pdp/internal/call"
)

// Pick gives one of the choices.
func Pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// Number gives a number, often one at an edge.
func Number(r *rand.Rand) any {
	return Pick[json.Number](r, "0", "1", "2", "-1", "0.1", "0.10000000000000000001", "100", "240", "1e+21", "1e+400",
		"1e-400", "9007199254740992", "9007199254740993")
}

// Value gives a JSON value, whose objects have some of these keys.
func Value(r *rand.Rand, depth int, keys ...string) any {
	kind := r.IntN(5)
	switch {
	case kind == 0 && depth > 0:
		return []any{Value(r, depth-1, keys...), Value(r, depth-1, keys...)}[:r.IntN(3)]
	case kind == 1 && depth > 0:
		return call.Object{Pick(r, keys...): Value(r, depth-1, keys...), Pick(r, keys...): Value(r, depth-1, keys...)}
	case kind == 2:
		return Number(r)
	default:
		return Pick[any](r, nil, true, false, "", "a", "éé", "a@example.com", "1", "24h", "review", "state.a", "args.a",
			"requester", "group:a")
	}
}
