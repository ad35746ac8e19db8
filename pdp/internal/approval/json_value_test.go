package approval

import (
	"encoding/json"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/internal/call"
)

func TestJSONValue_IsWhatItsTextSays(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{",", ",", "a", "[", "]", `"`, `","`, `\`, "\n", "é", " "}
	var anyValue func(depth int) any
	anyValue = func(depth int) any {
		switch choice := random.IntN(12); {
		case choice < 2 && depth < 3, choice < 9 && depth == 0:
			list := []any{}
			for range random.IntN(4) {
				list = append(list, anyValue(depth+1))
			}
			return list
		case choice == 2:
			return []any{nil, true, json.Number("1"), call.Object{"a": "b", "c": "d"}}[random.IntN(4)]
		default:
			text := ""
			for range random.IntN(3) {
				text += pieces[random.IntN(len(pieces))]
			}
			return text
		}
	}
	for range 50_000 {
		want := anyValue(0)
		text := call.Canonical(want)
		require.Equal(t, text, call.Canonical(intern([]byte(text)).value()))
		require.Equal(t, stored(call.ParseJSON(text, call.Unlimited)), intern([]byte(text)).value(), text)
	}
}
