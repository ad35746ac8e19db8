package policy

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/internal/policy/schema"
	"github.com/assent-pdp/assent/pdp/internal/policy/source"
)

const keySchemas = `schemas:
  t: {args: {properties: {n: {}, key: {writeOnly: true}, again: {writeOnly: true}, id: {writeOnly: true}}}}
  lookup: {args: {properties: {id: {type: string}}}}
known: x`

func TestLoad_RuleThatCannotWork_IsRefused(t *testing.T) {
	deny := func(condition string, more ...string) source.Files {
		return rules(`deny contains "x" if `+condition, more...)
	}
	onSecret := func(condition string) source.Files { return deny(condition, "d.yaml", keySchemas) }
	const (
		alwaysThere = "p.rego:2: input.actor.on_behalf_of is always there, and is \"\" when not given, " +
			"so this test has only one answer: write `input.actor.on_behalf_of == \"\"`"
		secret   = "p.rego:2: input.args.key is a secret, so rules see only its hash"
		reviewer = "input.reviewer exists only in ineligible"
	)
	for _, c := range []struct {
		folder source.Files
		want   string
	}{
		{deny(`input.args.n > data.limits.refund`, "limits.yaml", "refund: 100"), "p.rego:2: data.limits does not " +
			"exist, so this cannot hold: did you mean data.refund, from limits.yaml?"},
		{deny(`input.args.n > data.limit`, "config/data.yaml", "limit: 100"), "did you mean data.config.limit, " +
			"from config/data.yaml?"},
		{deny(`input.args.n > data.limits.wire`, "d.yaml", "limits: {refund: 100}"), "in a data file"},
		{deny(`input.args.n > data.limit.wire`, "d.yaml", "limit: 100"), "data.limit.wire does not exist"},
		{rules("import data.lib.checks\n" + `deny contains "x" if checks.too_big`),
			"p.rego:3: data.lib does not exist"},
		{deny(`not input.actor.on_behalf_of`), alwaysThere},
		{deny(`input.actor.on_behalf_of == null`), alwaysThere},
		{deny(`{ who := input.actor.on_behalf_of; not who }`), alwaysThere},
		{deny("not who\nwho := actor.on_behalf_of\nactor := input.actor"), alwaysThere},
		{rules("allow if input.actor.on_behalf_of"), alwaysThere},
		{deny(`not input.actor.roles`), "input.actor.roles == []"},
		{deny(`input.actor.roles.guest`), "write `\"guest\" in input.actor.roles`"},
		{deny(`input.resource.kind == "prod"`), "input.resource is a string"},
		{deny(`not "finance" in input.reviewer.groups`), reviewer},
		{deny("junior\njunior if input.reviewer.id == \"lee\""), reviewer},
		{deny("input.arg.n > 1\nallow if input.args.n == 0 with " +
			"input.args.n as 1"), "p.rego:2: input.arg never exists"},
		{deny("input.arg.n > 1\nallow if big with input as {\"n\": " +
			"1}\nbig if input.n > 1"), "p.rego:2: input.arg never exists"},
		{onSecret(`startswith(input.args.key, "sk_live")`), secret},
		{onSecret(`not regex.match("^sk_test", input.args.key)`), secret},
		{onSecret(`input.args.key == "admin"`), secret},
		{onSecret(`input.args.key == data.known`), secret},
		{onSecret(`{ key := input.args.key; key in {"a"} }`), secret},
		{onSecret(`input.args.key.scope == "all"`), secret},
		{onSecret(`{ input.tool == "t"; count(input.args.id) < 8 }`), "input.args.id is a secret"},
		{deny(`{ input.tool == "create_refund"; input.args.n > 1 }`, "d.yaml", "schemas: {create_refunds: {args: {}}}"),
			`p.rego:2: the tool "create_refund" has no schema, while "create_refunds" has`},
		{rules(`allow if input.tool in {"t", "u"}`, "d.yaml", "schemas: {T: {args: {}}}"),
			`the tool "t" has no schema, while "T" has`},
		{argsSchema("properties: {u: {format: url}}"), `data.schemas.t.args.properties.u.format is "url", ` +
			`which checks nothing: did you mean uri?`},
		{argsSchema("properties: {pw: {}, writeOnly: true}"), "properties.writeOnly names a field, " +
			"and marks no secret"},
		{data("pen_test.rego", "package assent\ndeny contains \"no\""), "pen_test.rego:2: deny is in a file of tests"},
	} {
		_, err := Load(c.folder, testOptions)
		assert.ErrorContains(t, err, c.want, "%s", c.folder)
	}
}

func TestLoad_RuleThatOnlyLooksUnworkable_Loads(t *testing.T) {
	for _, text := range []string{
		`allow if input.actor.on_behalf_of != ""`,
		`allow if not input.actor.attributes.suspended`,
		"allow if not who\nwho := named\nnamed := input.actor.on_behalf_of if input.actor.on_behalf_of != \"\"",
		"allow if big with input as {\"n\": 1}\nbig if input.n > 1",
		"allow if big with data.limit as 1\nbig if input.args.n > data.limit",
		"ineligible contains \"x\" if junior\njunior if input.reviewer.id == \"lee\"",
		`allow if { input.args.key; is_string(input.args.key); input.args.key == input.args.again }`,
		`allow if startswith(input.args.id, "a")`,
		`allow if { input.tool == "lookup"; startswith(input.args.id, "a") }`,
		`allow if input.tool in {"lookup", "lookups"}`,
	} {
		_, err := Load(rules(text, "d.yaml", keySchemas), testOptions)
		assert.NoError(t, err, text)
	}
}

func TestLoad_BrokenDataFile_IsTheOnlyProblem(t *testing.T) {
	_, err := Load(rules(`allow if data.open`, "d.json", "{"), testOptions)
	var problems source.Problems
	require.ErrorAs(t, err, &problems)
	assert.Len(t, problems, 1)
}

func TestFormats_ThatAreListedAsChecked_AreChecked(t *testing.T) {
	for formats, faults := range map[*[]string]int{&schema.CheckedFormats: 1, &schema.NoteFormats: 0} {
		for _, format := range *formats {
			_, v := mustLoad(
				t,
				argsSchema("properties: {a: {format: "+format+"}}"),
			).Evaluate(newCall(t, "t", `{"a": "\\%{( "}`, `{}`), noon)
			assert.Len(t, v.Faults, faults, format)
		}
	}
}

func TestEvaluate_OrderOfDifferentTypes_IsAPolicyError(t *testing.T) {
	for _, operator := range []string{"<", "<=", ">", ">="} {
		text := `review contains "big" if input.args.n ` + operator + ` input.args.limit`
		for args, want := range map[string]string{
			`{"n": 5000, "limit": "1,000"}`: "number ? string", `{"n": null, "limit": 100}`: "null ? number",
		} {
			v := evaluate(t, text, args)
			require.Equal(t, []string{"fault policy_error"}, summary(v), text)
			assert.Regexp(t, "^p.rego:2: .*"+strings.Replace(want, "?", operator, 1)+" compares different types",
				v.Faults[0].GetMessage())
		}
		assert.Empty(t, evaluate(t, text, `{"n": "2027-01-01", "limit": "2027-02-01"}`).Faults)
	}
	// A loop that has its answer must not hide the error from one evaluator alone.
	evaluate(t, `allow if { some n in input.args.list; n > 1 }`, `{"list": [0, "a", 2]}`)
	evaluate(t, `allow if { some n in input.args.list; n > 1 }`, `{"list": [2, "a"]}`)
}

func TestVersion_IgnoresSpellingsOfOneRule(t *testing.T) {
	const text = "default allow := false\nallow := true if input.args.a else := false"
	version := mustLoad(t, rules(text)).Version()
	for _, other := range []string{strings.ReplaceAll(text, ":=", "="), "import future.keywords.if\nimport " +
		"future.keywords.in\n" + text} {
		assert.Equal(t, version, mustLoad(t, rules(other)).Version(), other)
	}
	assert.NotEqual(t, version, mustLoad(t, rules("import future.keywords.not\n"+text)).Version())
}

func TestDeclined_SaysWhyThePolicyIsInterpreted(t *testing.T) {
	require.NoError(t, starter(t).Declined())
	assert.ErrorContains(t, mustLoad(t, rules("allow if open with open as true\nopen := false")).Declined(),
		"p.rego:2: `with` replaces a rule")
}
