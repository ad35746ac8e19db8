package policy

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSecrets_InAnUnforeseenPlace_AreMasked(t *testing.T) {
	const holder = "properties: {c: {properties: {pw: {writeOnly: true}}}}"
	for _, c := range []struct{ tool, schema, args, masked string }{
		{"T", holder, `{"c": {"pw": "hunter2", "user": "u"}}`, "c.pw"},
		{"T", "properties: {env: {additionalProperties: {writeOnly: true}}}", `{"env": {"A": "hunter2"}}`, "env"},
		{"t", "properties: {api_key: {writeOnly: true}}", `{"apiKey": "hunter2", "more": [{"API_KEY": ` +
			`"hunter2"}]}`, "apiKey more.0.API_KEY"},
		{"t", "properties: {pw: {format: password}}", `{"pw": "hunter2"}`, "pw"},
		{"t", "properties: {h: {items: {writeOnly: true}}}", `{"h": {"a": "hunter2"}}`, "h"},
		{"t", holder, `{"c": [{"pw": "hunter2"}]}`, "c"},
		{"t", holder, `{"c": "{\"pw\": \"hunter2\"}"}`, "c"},
		{"t", holder, `{"c": null}`, ""},
		{"t", "properties: {pw: {type: string}, c: {type: [string, object], properties: {pw: {writeOnly: " +
			"true}}}}", `{"c": "none", "pw": "a"}`, ""},
	} {
		masked, v := mustLoad(t, argsSchema(c.schema)).Evaluate(newCall(t, c.tool, c.args, `{}`), noon)
		assert.Empty(t, v.Faults, c)
		assert.Equal(t, c.masked, strings.Join(maskedPaths(nil, masked.Args), " "), c)
	}
}

func TestSecrets_GuessThatThePolicyDependsOn_Denies(t *testing.T) {
	for _, text := range []string{
		`deny contains "x" if { some value in input.args; value == "hunter2" }`,
		`editable contains {"field": "args.key"}`,
	} {
		masked, v := mustLoad(t,
			rules(text, "d.yaml", keySchemas)).Evaluate(newCall(t, "other", `{"key": "hunter2"}`, `{}`), noon)
		assert.Equal(t, []string{"fault policy_error"}, summary(v), text)
		assert.NotContains(t, fmt.Sprint(masked.Proto(), v.Faults), "hunter2", text)
	}
}

func TestSecrets_KeyRefusedByPropertyNames_StaysSecret(t *testing.T) {
	p := mustLoad(t,
		argsSchema(`properties: {a: {properties: {c: {writeOnly: true, propertyNames: {maxLength: 2}}}}, z: {}}`))
	for range 50 { // the validator takes members in a random order
		_, v := p.Evaluate(newCall(t, "t", `{"a": {"c": {"hunter2": 1}}, "z": 1}`, `{}`), noon)
		require.Equal(t, []string{"fault invalid_args args.a.c"}, summary(v))
	}
}
