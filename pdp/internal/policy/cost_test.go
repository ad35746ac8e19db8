package policy

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	filterSchema = `{properties: {x: {$ref: "#/$defs/f"}}, $defs: {f: {oneOf: [{type: string},
        {type: object, properties: {op: {const: and}, of: {type: array, items: {$ref: "#/$defs/f"}}}},
        {type: object, properties: {op: {const: or}, of: {type: array, items: {$ref: "#/$defs/f"}}}}]}}}`
	rowsSchema = `properties: {x: {maxItems: 10, items: {required: [a, b, c, d, e]}}}`
)

func nestedFilter(depth int, leaf string) string {
	return `{"x": ` + strings.Repeat(`{"op": "and", "of": [`, depth) + leaf + strings.Repeat(`]}`, depth) + `}`
}

func listOf(count int, item, last string) string {
	return `{"x": [` + strings.Repeat(item+",", count-1) + last + `]}`
}

func TestSchema_TooCostlyToCheck_Denies(t *testing.T) {
	for _, c := range [][2]string{
		{filterSchema, nestedFilter(30, `1`)},
		{filterSchema, nestedFilter(30, `"a"`)},
		{filterSchema, nestedFilter(9, `"`+strings.Repeat("a", 500_000)+`"`)},
		{`allOf: [{$ref: "#"}]`, `{}`},
	} {
		_, v := mustLoad(t, argsSchema(c[0])).Evaluate(newCall(t, "t", c[1], `{}`), noon)
		require.Equal(t, []string{"fault invalid_args args"}, summary(v))
		assert.Contains(t, v.Faults[0].GetMessage(), "would take too long to check")
	}
}

func TestSchema_LargeValidCall_Passes(t *testing.T) {
	const nullable = `{anyOf: [{type: "null"}, {type: integer}]}`
	for _, c := range [][2]string{
		{filterSchema, nestedFilter(10, `"a"`)},
		{`properties: {x: {items: ` + nullable + `}}`, listOf(300_000, "1", "null")},
		{`properties: {x: {items: {required: [a], ` +
			`properties: {a: ` + nullable + `}}}}`, listOf(50_000, `{"a":1,"b":"text"}`, `{"a":2}`)},
	} {
		_, v := mustLoad(t, argsSchema(c[0])).Evaluate(newCall(t, "t", c[1], `{}`), noon)
		assert.Equal(t, []string{"allow"}, summary(v), c[0])
	}
}

func TestSchema_LargeInvalidCall_NamesItsFirstFaults(t *testing.T) {
	faults := func(schema, args string) []string {
		_, v := mustLoad(t, argsSchema(schema)).Evaluate(newCall(t, "t", args, `{}`), noon)
		return summary(v)
	}
	found := faults(rowsSchema, listOf(50_000, "{}", "{}"))
	require.Len(t, found, maxFaults)
	assert.Equal(t, []string{"fault invalid_args args.x", "fault invalid_args args.x.0.a"}, found[:2])

	assert.Equal(t, []string{"fault invalid_args args.x.4999"},
		faults(`properties: {x: {items: {type: number}}}`, listOf(5000, "1", `"a"`)))
	assert.Equal(t, []string{"fault invalid_args args.x"},
		faults(`{additionalProperties: false, patternProperties: {^k: {}}}`, `{`+repeated(`"k%d": 1,`, 5000)+`"x": 1}`))
	assert.Equal(t, []string{"fault invalid_args args"},
		faults(`properties: {x: {contains: {const: 2}}}`, listOf(5000, "1", "1")))
}

func BenchmarkCostlySchema(b *testing.B) {
	for _, c := range [][3]string{
		{"nested", filterSchema, nestedFilter(18, `1`)},
		{"many_faults", rowsSchema, listOf(330_000, "{}", "{}")},
	} {
		b.Run(c[0], func(b *testing.B) {
			p, sent := mustLoad(b, argsSchema(c[1])), newCall(b, "t", c[2], `{}`)
			b.ReportAllocs()
			for b.Loop() {
				p.Evaluate(sent, noon)
			}
		})
	}
}
