package policy

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/internal/call"
)

func TestSchema_NamesTheFieldAndNeverTheValue(t *testing.T) {
	for _, c := range []struct{ schema, value, want string }{
		{`{type: number}`, `"hunter2"`, "args.a must be of type number, not string"},
		{`{enum: [x, 1]}`, `"hunter2"`, `args.a must be one of ["x",1]`},
		{`{const: x}`, `"hunter2"`, `args.a must be "x"`},
		{`{pattern: ^x}`, `"hunter2"`, "args.a must match ^x"},
		{`{format: email}`, `"hunter2"`, "args.a must be a valid email"},
		{`{maxLength: 3}`, `"hunter2"`, "args.a must have a length of at most 3"},
		{`{maximum: 0.1}`, `0.10000000000000000001`, "args.a must be at most 0.1"},
		{`{multipleOf: 0.01}`, `0.015`, "args.a must be a multiple of 0.01"},
		{`{items: {required: [b.c]}}`, `[{}]`, `args.a.0["b.c"] is required`},
		{`{anyOf: [{type: "null"}, {required: [b]}]}`, `{}`, "args.a.b is required"},
		{`{anyOf: [{type: "null"}, {type: number}]}`, `"hunter2"`, "args.a must have one of the forms that its " +
			"schema allows"},
		{`{unevaluatedProperties: false}`, `{"b": 1}`, "args.a.b is not allowed"},
		{`{propertyNames: {maxLength: 1}}`, `{"bb": 1}`, "args.a.bb is not an allowed name"},
		{`{minProperties: 1}`, `{}`, "args.a does not meet its schema's minProperties"},
		{`{writeOnly: true, additionalProperties: false}`, `{"hunter2": 1}`, "args.a does not match its schema"},
	} {
		_, v := mustLoad(t,
			argsSchema("properties: {a: "+c.schema+"}")).Evaluate(newCall(t, "t", `{"a": `+c.value+`}`, `{}`), noon)
		if assert.Len(t, v.Faults, 1, c.schema) {
			field, _, _ := strings.Cut(c.want, " ")
			assert.Equal(t, []string{"invalid_args", field, c.want},
				[]string{v.Faults[0].GetCode(), v.Faults[0].GetField(), v.Faults[0].GetMessage()})
		}
	}
}

func TestSchema_DoesNotReadFiles(t *testing.T) {
	dir := writeFolder(t, t.TempDir(), files("s.json", "{}"))
	_, err := Load(argsSchema("$ref: file://"+filepath.ToSlash(dir)+"/s.json"), testOptions)
	assert.ErrorContains(t, err, "which is outside it")
}

// maskedPaths lists where a value holds masks.
func maskedPaths(at call.Path, value any) (paths []string) {
	switch value := value.(type) {
	case call.Object:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			paths = append(paths, maskedPaths(append(at, key), value[key])...)
		}
	case []any:
		for i, item := range value {
			paths = append(paths, maskedPaths(append(at, fmt.Sprint(i)), item)...)
		}
	}
	if call.IsMask(value) {
		paths = append(paths, at.String())
	}
	return paths
}

func TestSecrets_AreMaskedWhereverTheyCouldBe(t *testing.T) {
	const secret = "{writeOnly: true}"
	const login = "{additionalProperties: false, properties: {user: {type: string}, auth: {type: object, " +
		"properties: {password: {writeOnly: true, minLength: 8}}, additionalProperties: false}}}"
	for _, c := range []struct {
		schema, args, masked string
		fails                bool
	}{
		{"properties: {a: " + secret + "}", `{"a": {"hunter2": ["hunter2"]}, "b": 1}`, "a", false},
		{"{properties: {a: {$ref: '#/$defs/s'}}, $defs: {s: " + secret + "}}", `{"a": "hunter2"}`, "a", false},
		{"properties: {a: " + secret + ", next: {$ref: '#'}}", `{"next": {"next": {"a": "hunter2"}}}`, "next.next.a",
			false},
		{"allOf: [{properties: {a: {allOf: [" + secret + "]}}}]", `{"a": "hunter2"}`, "a", false},
		{"anyOf: [{}, {required: [z], properties: {a: " + secret + "}}]", `{"a": "hunter2"}`, "a", false},
		{"properties: {a: {oneOf: [{type: string}, {type: number, writeOnly: true}]}}", `{"a": "hunter2"}`, "a", false},
		{"{if: {required: [z]}, then: " +
			"{properties: {a: " + secret + "}}, else: {properties: {b: " + secret + "}}}",
			`{"a": "hunter2", "b": "hunter2"}`, "a b", false},
		{"dependentSchemas: {z: {properties: {a: " + secret + "}}}", `{"a": "hunter2"}`, "a", false},
		{"properties: {a: {prefixItems: [{}], items: " + secret + "}}", `{"a": [1, "hunter2"]}`, "a.1", false},
		{"{$schema: 'http://json-schema.org/draft-07/schema#', properties: {a: " +
			"{items: " + secret + "}}}", `{"a": ["hunter2"]}`, "a.0", false},
		{"{properties: {a: {}}, additionalProperties: " + secret + "}", `{"a": 1, "b": "hunter2"}`, "b", false},
		{"unevaluatedProperties: " + secret, `{"b": "hunter2"}`, "b", false},
		{"patternProperties: {_key$: " + secret + "}", `{"api_key": "hunter2", "b": 1}`, "api_key", false},
		{secret, `{"a": "hunter2"}`, "a", false},
		{login, `{"user": "u", "auth": {"password": "hunter2"}}`, "auth.password", true},
		{login, `{"user": "u", "auth": {"Password": "hunter2"}}`, "auth.Password", true},
		{login, `{"user": "u", "password": "hunter2"}`, "password", true},
		{login, `{"user": {"password": "hunter2"}}`, "user.password", true},
		{login, `{"auth": "hunter2"}`, "auth", true},
		{login, `{"auth": ["u", "hunter2"]}`, "auth.0 auth.1", true},
	} {
		p := mustLoad(t, rules("deny contains json.marshal(input)", "d.yaml",
			"schemas:\n  t:\n    args: &s\n      "+c.schema+"\n    state: *s"))
		sent := newCall(t, "t", c.args, c.args)
		masked, v := p.Evaluate(sent, noon)

		assert.Equal(t, c.fails, len(v.Faults) > 0, "%s %s: %v", c.schema, c.args, v.Faults)
		assert.Equal(t, strings.Fields(c.masked), maskedPaths(nil, masked.Args), c.schema, c.args)
		assert.NotContains(t, fmt.Sprint(masked.Proto(), v.Faults, v.Denials), "hunter2", c.schema, c.args)
		assert.Equal(t, newCall(t, "t", c.args, c.args), sent, "the caller's values must not change")
	}
}

const passwordSchema = `schemas: {t: {args: {properties: {n: {type: number}, auth: {properties: {user: {},
  pin: {anyOf: [{type: integer, writeOnly: true}, {type: "null"}]}}}}}}}`

func TestSecrets_RecordedCall_KeepsItsMasks(t *testing.T) {
	p := mustLoad(t, data("d.yaml", passwordSchema))
	masked, _ := p.Evaluate(newCall(t, "t", `{"n": 1, "auth": {"pin": 1234}}`, `{}`), noon)
	other, _ := p.Evaluate(newCall(t, "t", `{"n": 1, "auth": {"pin": 1235}}`, `{}`), noon)
	assert.NotEqual(t, masked.Digest(), other.Digest(), "a secret stays bound")

	recorded, err := call.Restore(masked.Runner, masked.Proto())
	require.NoError(t, err)
	again, v := p.Evaluate(recorded.Unchecked(), noon)
	assert.Equal(t, []string{"allow"}, summary(v))
	assert.Equal(t, masked.Digest(), again.Digest())

	// A mask read from the log does not stand for the secret.
	copied, v := p.Evaluate(&call.Call{Tool: "t", Args: masked.Args}, noon)
	assert.Equal(t, []string{"fault invalid_args args.auth.pin"}, summary(v))
	assert.NotEqual(t, masked.Digest(), copied.Digest())

	// Nor can an edit slip one past the schema of a field that is no secret.
	recorded.Args["n"] = call.Mask(nil, "x")
	_, v = p.Evaluate(recorded.Unchecked(), noon)
	assert.Equal(t, []string{"fault invalid_args args.n"}, summary(v))
}

func TestSecrets_AreMaskedWhenTheRulesFail(t *testing.T) {
	p := mustLoad(t, rules(`allow if abs(input.args.auth.pin) > 1`, "d.yaml", passwordSchema))
	masked, v := p.Evaluate(newCall(t, "t", `{"auth": {"pin": 1234}}`, `{}`), noon)

	assert.Equal(t, []string{"fault policy_error"}, summary(v))
	assert.Equal(t, call.Object{"auth": call.Object{"pin": call.Mask(testOptions.SecretKey, json.Number("1234"))}},
		masked.Args)
}

func TestSecrets_CannotBeEdited(t *testing.T) {
	p := mustLoad(t, rules(`editable contains {"field": input.resource}`, "d.yaml", passwordSchema))
	for field, faults := range map[string]int{
		"args.n": 0, "args.auth.user": 0, "args.auth": 1, "args.auth.pin": 1, "args.auth.pin.x": 1,
	} {
		_, v := p.Evaluate(&call.Call{Tool: "t", Resource: field}, noon)
		assert.Len(t, v.Faults, faults, field)
	}
}
