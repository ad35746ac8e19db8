package call_test

import (
	"encoding/json"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/structpb"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/call"
)

func parse(t *testing.T, text string) any {
	t.Helper()
	value, err := call.ParseJSON(text, call.DefaultLimits)
	require.NoError(t, err)
	return value
}

func TestCanonical(t *testing.T) {
	for text, want := range map[string]string{
		`[240, 240.0, 2.4e2, 24000E-2, 0.24e+3]`:            `[240,240,240,240,240]`,
		`[0, -0, 0.0, -0e999999999999]`:                     `[0,0,0,0]`,
		`[1e21, 1000000000000000000000, 1e20]`:              `[1e+21,1e+21,100000000000000000000]`,
		`[0.000001, 0.0000001, -1.50e-7]`:                   `[0.000001,1e-7,-1.5e-7]`,
		`[9007199254740993, 0.10000000000000001]`:           `[9007199254740993,0.10000000000000001]`,
		`123456789012345678901234567890`:                    `1.2345678901234567890123456789e+29`,
		`"\u00e9\ud83d\ude00\u003c\/\u000a\u001f\u2028"`:    "\"é😀</\\n\\u001f\u2028\"",
		`{"\ufb33": 1, "😀": 2, "b": null, "a": {}, "": []}`: "{\"\":[],\"a\":{},\"b\":null,\"😀\":2,\"\ufb33\":1}",
	} {
		assert.Equal(t, want, call.Canonical(parse(t, text)))
	}
}

func TestCanonical_EveryFloat_IsAsRFC8785(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for i := range 20_000 {
		f := math.Float64frombits(random.Uint64())
		if i%2 == 0 {
			f = random.NormFloat64() * math.Pow10(random.IntN(40)-15)
		}
		if math.IsNaN(f) || math.IsInf(f, 0) {
			continue
		}
		want := jsontext.Value(strconv.FormatFloat(f, 'e', -1, 64))
		got := call.Canonical(parse(t, string(want)))
		require.NoError(t, want.Canonicalize())
		require.Equal(t, string(want), got)

		if math.Abs(f) < 1<<53 {
			args := &structpb.Struct{Fields: map[string]*structpb.Value{"n": structpb.NewNumberValue(f)}}
			c, err := call.Parse(call.Runner{}, &assentv1.Call{Args: args}, call.DefaultLimits)
			require.NoError(t, err)
			require.Equal(t, json.Number(want), c.Args["n"])
		}
	}
}

func TestDigest_IsOfTheCanonicalAction_HoweverItWasWritten(t *testing.T) {
	digest := func(args string) string {
		attributes, _ := structpb.NewStruct(map[string]any{"tier": 2})
		c, err := call.Parse(call.Runner{ID: "runner"}, &assentv1.Call{
			Actor: &assentv1.Actor{
				Id:         "a",
				OnBehalfOf: "b",
				Roles:      []string{"c"},
				Attributes: attributes,
			},
			Tool:     "t",
			Resource: "r",
			ArgsJson: args,
		}, call.DefaultLimits)
		require.NoError(t, err)
		require.Equal(t, call.DigestOf(c.HasNoSecrets().Action()), c.HasNoSecrets().Digest())
		return c.HasNoSecrets().Digest()
	}
	fromGo := digest(`{"a":"é😀\u003c","n":1e+21}`)
	assert.Equal(t, fromGo, digest(`{"n": 1e+21, "a": "\u00e9\ud83d\ude00<"}`), "as Python writes it")
	assert.Equal(t, fromGo, digest(`{"n":1000000000000000000000,"a":"é😀<"}`))
	assert.NotEqual(t, fromGo, digest(`{"n":1000000000000000000001,"a":"é😀<"}`))
}

func TestParse_Depth_IsTheSameLimitInBothForms(t *testing.T) {
	for text, fits := range map[string]bool{
		`{"a": [{"b": 1}]}`: true, `{"a": [{"b": []}]}`: false, `{"a": [[{}]]}`: false,
	} {
		limits := call.Limits{Bytes: 100, Depth: 3}
		_, err := call.ParseObject("args", text, limits)
		assert.Equal(t, fits, err == nil, text)
		fields, _ := call.ToStruct(parse(t, text).(call.Object))
		_, err = call.Parse(call.Runner{}, &assentv1.Call{Args: fields}, limits)
		assert.Equal(t, fits, err == nil, text)
	}
}

func TestPath_RoundTrips(t *testing.T) {
	for text, path := range map[string]call.Path{
		`state`:                  {"state"},
		`args.items.0.unit-cost`: {"args", "items", "0", "unit-cost"},
		`state["a.b/c"].d[""]`:   {"state", "a.b/c", "d", ""},
		`args["\u202e\"]"]`:      {"args", "\u202e\"]"},
	} {
		assert.Equal(t, text, path.String())
		parsed, err := call.ParsePath(text)
		require.NoError(t, err)
		assert.Equal(t, path, parsed)
	}
	for _, text := range []string{"", ".a", "a.", "a..b", `a[0]`, `a["b"`, `a["b"]c`} {
		_, err := call.ParsePath(text)
		assert.Error(t, err, text)
	}
}

func TestDiff_NamesEachField(t *testing.T) {
	var got []string
	for change := range call.Diff(call.Path{"args"},
		parse(t, `{"same": [1], "gone": null, "list": [1, {"a": 2}], "grown": [1], "kind": {}, "n": 1}`),
		parse(t, `{"same": [1.0], "new": null, "list": [1, {"a": 3}], "grown": [1, 2], "kind": [], "n": "1"}`)) {
		shown := change.Proto()
		got = append(got, shown.GetField()+" "+shown.GetOldJson()+">"+shown.GetNewJson())
	}
	assert.Equal(t,
		[]string{
			"args.gone null>",
			"args.grown [1]>[1,2]",
			"args.kind {}>[]",
			"args.list.1.a 2>3",
			`args.n 1>"1"`,
			"args.new >null",
		},
		got,
	)
}

func TestUnmask_PutsSecretsBackIntoEditedArgs(t *testing.T) {
	own := parse(t, `{"amount": 240, "cards": [{"pin": 1234}]}`)
	edited := call.Object{
		"amount": json.Number("50"),
		"cards":  []any{call.Object{"pin": call.Mask([]byte("key"), json.Number("1234"))}},
	}
	assert.True(t, call.HoldsMask(edited))
	assert.Equal(t, `{"amount":50,"cards":[{"pin":1234}]}`, call.Canonical(call.Unmask(edited, own)))
}

func FuzzParseJSON(f *testing.F) {
	for _, seed := range []string{`{"a": [1.50, -2e3, "\u00e9", ` +
		`null, true]}`, `{"a": 1, "a": 2}`, `1e401`, `"\ud800"`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		value, err := call.ParseJSON(text, call.DefaultLimits)
		if err != nil {
			return
		}
		require.True(t, json.Valid([]byte(text)))
		canonical := call.Canonical(value)
		again, err := call.ParseJSON(canonical, call.Unlimited)
		require.NoError(t, err)
		require.Equal(t, canonical, call.Canonical(again))
		require.Empty(t, slices.Collect(call.Diff(nil, value, again)))
	})
}

func FuzzNumber(f *testing.F) {
	for _, seed := range []string{"240", "-0.00120e+5", "9007199254740993", "1e-400"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		value, _ := call.ParseJSON(text, call.DefaultLimits)
		number, isNumber := value.(json.Number)
		if !isNumber || number == "0" { // zero may have any exponent, which big.Rat would raise ten to
			return
		}
		var sent json.Number
		require.NoError(t, json.Unmarshal([]byte(text), &sent))
		before, _ := new(big.Rat).SetString(string(sent))
		after, _ := new(big.Rat).SetString(string(number))
		require.Zero(t, before.Cmp(after), "%s became %s", text, number)
	})
}
