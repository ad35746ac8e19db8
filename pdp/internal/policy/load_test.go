package policy

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/assent-pdp/assent/pdp/internal/call"
	"github.com/assent-pdp/assent/pdp/internal/policy/source"
)

// files makes a source from names and contents in turn.
func files(namesAndTexts ...string) source.Files {
	folder := source.Files{}
	for i := 0; i < len(namesAndTexts); i += 2 {
		folder[namesAndTexts[i]] = []byte(namesAndTexts[i+1])
	}
	return folder
}

// freeForm lets the tool t have any args and state, and describes none that the tests use.
const freeForm = "schemas: {t: {args: &any {properties: {_: {}}, additionalProperties: true}, state: *any}}"

// rules makes a policy whose p.rego has text from line 2 on. Unless the other files have schemas, it has freeForm.
func rules(text string, more ...string) source.Files {
	if !strings.Contains(strings.Join(more, ""), "schema") {
		more = append(more, "t.yaml", freeForm)
	}
	return files(append(more, "p.rego", "package assent\n"+text)...)
}

func data(name, text string) source.Files { return rules("allow := true", name, text) }

func argsSchema(text string) source.Files {
	return data("data.yaml", "schemas:\n  t:\n    args:\n      "+text)
}

func TestLoad_RefusesWithFileLineAndFix(t *testing.T) {
	for want, folder := range map[string]source.Files{
		"p.rego:2: reviews in `package assent` is never used, so it decides nothing: " +
			"did you mean review": rules(`reviews contains "x"`),
		"p.rego:2: violation in `package assent` is never used, so it decides nothing: " +
			"did you mean deny": rules(`violation contains "x"`),

		"p.rego:2: limit in `package assent` is never used, so it decides nothing: use it from": rules(`limit := 1`),

		"p.rego:2: test_a in `package assent` is never used, so it decides nothing: " +
			"move tests": rules(`test_a if true`),
		"l.rego:2: deny in `package assent.limits` is never used, so it decides nothing: " +
			"Assent reads deny": data("l.rego", "package assent.limits\ndeny contains 1"),

		"l.rego:2: deny in `package asent` is never used": data("l.rego", "package asent\ndeny contains 1"),

		"no file has `package assent`": files("p.rego", "package authz\nx := 1"),

		"p.rego:2: deny must be a set": rules(`deny if input.tool == "x"`),

		"p.rego:3: deny must be a set": rules("\ndeny := {\"x\"}"),

		"p.rego:2: review must be a set": rules(`review[x] if x := input.tool`),

		"p.rego:2: budgets must be a set": rules(`budgets.daily contains 1`),

		"p.rego:2: tools must be a set": rules(`tools(x) := x`),

		"l.rego:2: deny must be a set": data("l.rego", "package assent.deny\nx := 1"),

		"p.rego:2: allow must be true or false": rules(`allow contains "x"`),

		"s.rego:2: schemas are compiled at load": data("s.rego", "package schemas\nt := {}"),

		"p.rego:2: http.send is not available": rules(`allow if http.send({"method": "get"})`),

		"p.rego:2: rand.intn is not available": rules(`allow if count("a") == 1 with sprintf as rand.intn`),

		"p.rego:2: opa.runtime is not available": rules(`allow if opa["runtime"]()`),

		"p.rego:2: rego.metadata.rule is not": rules(`deny contains rego.metadata.rule().title`),

		"p.rego:2: json.match_schema is not": rules(`allow if json.match_schema({}, {})`),

		"parse_and_verify_certificates is not": rules(`allow if crypto.x509.parse_and_verify_certificates("")`),

		"`opa fmt --write --v0-v1 p.rego`": rules(`deny[msg] { msg := "x" }`),

		"p.rego:2: unexpected eof": rules(`allow if {`),

		"p.rego:2: var x is unsafe": rules(`deny contains x if true`),

		"p.rego:2: undefined function nope": rules(`deny contains nope(1)`),

		"p.rego:2: input.arg never exists, so this cannot hold: " +
			"did you mean args?": rules(`deny contains "x" if input.arg.amount > 1`),

		"p.rego:2: input.actor.role never exists": rules(`deny contains "x" if input.actor.role == "guest"`),

		"p.rego:2: input.note never exists": rules(`allow if input.note == "approved"`),

		"p.rego:2: data.limits.refnd does not exist, so this cannot hold: did you mean " +
			"refund?": rules(`deny contains "x" if input.args.n > data.limits.refnd`, "d.yaml", "limits: {refund: 1}"),
		"did you mean too_big?": rules(`deny contains "x" if data.lib.too_bg`, "l.rego",
			"package lib\ntoo_big if input.args.n > 1"),
		"conflicting rule for data path lib/x": rules(`allow if data.lib.x`, "l.rego", "package lib\nx := false",
			"lib/d.json", `{"x": true}`),
		"d.json:1: data.assent is kept for " +
			"the rules": rules(`deny contains "x"`, "d.json", `{"assent": {"allow": true}}`),

		"assent/d.yaml:1: data.assent is kept": rules(`deny contains "x"`, "assent/d.yaml", "allow: true"),

		"p.rego: the file is empty": files("p.rego", ""),
		"d.yaml: the file is empty": data("d.yaml", ""),

		"d.yaml:2: this is not UTF-8": data("d.yaml", "a: 1\nb: caf\xe9"),

		`"../p.rego" is not a policy file`: data("../p.rego", "package x"),

		`"notes.txt" is not a policy file`: data("notes.txt", "x"),

		`d.yaml:3: duplicate key "a"`: data("d.yaml", "a: 1\nb: 2\n'a': 3"),

		"d.json:3: duplicate key": data("d.json", "{\n\"a\": 1,\n\"a\": 2}"),

		"d.json:2: more text follows": data("d.json", "{}\n{}"),

		"d.json:2: the JSON is cut short": data("d.json", "{\n\"a\": [1"),

		`d.json:2: at "/a": a number's exponent`: data("d.json", "{\n\"a\": 1e1000001}"),

		"d.yaml:2: a second YAML document": data("d.yaml", "a: 1\n---\nb: 2"),

		"d.yaml:1: a number's exponent": data("d.yaml", "a: 1e1000001"),

		"d.yaml:1: 0123 could be text, octal": data("d.yaml", "a: 0123"),

		"d.yaml:1: .inf is not a finite number": data("d.yaml", "a: .inf"),

		"d.yaml:1: the tag !Ref": data("d.yaml", "a: !Ref b"),

		"d.yaml:1: not YAML": data("d.yaml", "a: b: c"),

		"p.rego:2: illegal token U+201C": rules(`deny contains "é" if input.tool == “x”`),

		"p.rego:2: illegal token U+0027": rules(`allow if input.tool == 'x'`),

		"numbers in digits": data("d.json", `{"a": NaN}`),

		"remove this comma": data("d.json", `{"a": 1,}`),

		"d.yaml:2: not YAML": data("d.yaml", "a:\n\tb: 1"),

		"d.yaml:1: a data file at the top": data("d.yaml", "- a"),

		"d.yaml:1: the data is nested deeper": data("d.yaml", "a: &a [*a]"),

		"aliases repeat too much": data("d.yaml", aliasBomb()),

		"e.yaml:2: data.a.b is also set " +
			"in d.json": rules("allow := true", "d.json", `{"a": {"b": 1}}`, "e.yaml", "a:\n  b: 1"),

		"d.yaml:1: data.schema is never checked": data("d.yaml", "schema: {t: {args: {}}}"),

		"x/d.yaml:1: data.x.schemas is never checked": data("x/d.yaml", "schemas: {t: {args: {}}}"),

		"d.yaml:1: data.schemas must map": data("d.yaml", "schemas: [t]"),

		"d.yaml:2: data.schemas.t must hold": data("d.yaml", "schemas:\n  t:"),

		"d.yaml:3: data.schemas.t.Args is never checked: " +
			"did you mean args?": data("d.yaml", "schemas:\n  t:\n    Args: {}"),
		"data.yaml:4: data.schemas.t.args.requird is not a JSON Schema keyword, so it checks nothing: " +
			"did you mean required?": argsSchema("requird: [a]"),

		"did you mean writeOnly?": argsSchema("anyOf: [{properties: {a: {writeonly: true}}}]"),

		"data.yaml:4: data.schemas.t.args.type is not": argsSchema("type: objet"),
		"data.schemas.t.args is not valid":             argsSchema(""),
		"refers to https://example.invalid/s.json":     argsSchema("$ref: https://example.invalid/s.json"),
		"refers to other.json":                         argsSchema("$ref: other.json"),
		"writeOnly is ignored here by JSON Schema " +
			"draft-07": argsSchema("{$schema: 'http://json-schema.org/draft-07/schema#', properties: {a: {$ref: " +
			"'#', writeOnly: true}}}"),
	} {
		p, err := Load(folder, testOptions)
		assert.Nil(t, p, want)
		assert.ErrorContains(t, err, want)
	}
}

func aliasBomb() string {
	text := "a: &a [x, x, x, x, x, x, x, x, x]\n"
	for name := 'b'; name <= 'z'; name++ {
		text += string(name) + ": &" + string(name) + " [" + strings.Repeat("*"+string(name-1)+", ", 9) + "]\n"
	}
	return text
}

func TestLoad_ReportsEveryProblemInOrder(t *testing.T) {
	_, err := Load(rules("reviews contains 1\ndenny contains 2", "a.yaml", "a: 1\na: 2", "b.json", "{"), testOptions)

	var problems source.Problems
	require.ErrorAs(t, err, &problems)
	for i := range problems {
		problems[i].Message = ""
	}
	assert.Equal(t, source.Problems{
		{File: "a.yaml", Line: 2}, {File: "b.json", Line: 1}, {File: "p.rego", Line: 2}, {File: "p.rego", Line: 3},
	}, problems)
}

func TestLoad_AcceptsWhatOnlyLooksUnused(t *testing.T) {
	p := mustLoad(t, rules(`
		import data.assent.limits
		default allow := false
		allow if size == "small"
		deny contains entry if some entry in limits.deny
		deny contains entry if some entry in data.checks[_].review
		deny contains "blocked" if object.get(data.optional, "blocked", {})[input.tool]
		size := "big" if big(input.args.n) else := small
		default small := "small"
		big(n) if n > 5`,
		"limits.rego", "package assent.limits\ndeny contains \"limit\" if input.args.n > 1",
		"check.rego", "package checks.one\nreview contains \"check\" if input.args.n > 2",
		"lib.rego", "package lib\nspare := data.absent", "d.yaml", "optional: {}",
		"p_test.rego", "not even Rego", "p_test.yaml", "- a table", ".manifest", "{}"))

	_, v := p.Evaluate(newCall(t, "t", `{"n": 3}`, `{}`), noon)
	assert.Equal(t, []string{"allow", "deny denied", "deny denied"}, summary(v))
	assert.Contains(t, p.Source(), "p_test.yaml")
	assert.Len(t, p.Modules(), 4)
}

func TestLoad_ReadsDataExactlyAndByFolder(t *testing.T) {
	p := mustLoad(t, rules("allow := true", "data.yaml", `---
countries: [NO, SE]
mode: on
day: 2027-01-02
time: 12:30
numbers: [9007199254740993, 123456789012345678901234567890, 0.1000000000000000000001, 1e399,
  2.50, +5, .5, -0, 1_000, 0x1F]
quoted: ["0123", '1e1000001']
404: ~
base: &base {a: 1, b: True}
merged: {<<: *base, a: 2}
copy: *base
---
`, "more.json", `{"copy": {"c": 2.40e2}}`, "teams/eu/any.yml", "[lee]", "notes.yaml", "# nothing yet"))

	want, err := call.ParseJSON(`{"countries": ["NO", "SE"], "mode": "on", "day": "2027-01-02", "time": "12:30",
		"numbers": [9007199254740993, 123456789012345678901234567890, 0.1000000000000000000001, 1e399,
			2.5, 5, 0.5, 0, 1000, 31],
		"quoted": ["0123", "1e1000001"], "404": null, "base": {"a": 1, "b": true}, "merged": {"a": 2, "b": true},
		"copy": {"a": 1, "b": true, "c": 240}, "teams": {"eu": ["lee"]}}`, call.DefaultLimits)
	require.NoError(t, err)
	delete(p.Data(), "schemas")
	assert.Equal(t, want, p.Data())
}

func TestVersion_MovesOnlyWithMeaning(t *testing.T) {
	const allow, deny = "allow if input.args.n[_] < data.max\n", "deny contains `a\nb` if input.args.m[_] == " +
		"{\"a\": 1, \"b\": 2}\n"
	clean := rules(allow+deny, "d.yaml", "max: 5\ntext: |\n  a\n  b\n", "e.json", "{\n\"e\": \"é\"}")
	version := mustLoad(t, clean).Version()
	rewritten := func(rewrite func(string) string) source.Files {
		folder := source.Files{}
		for name, text := range clean {
			folder[name] = []byte(rewrite(string(text)))
		}
		return folder
	}
	with := func(namesAndTexts ...string) source.Files {
		folder := maps.Clone(clean)
		maps.Copy(folder, files(namesAndTexts...))
		return folder
	}
	replaced := func(old, replacement string) source.Files {
		return rewritten(func(s string) string { return strings.ReplaceAll(s, old, replacement) })
	}

	for name, folder := range map[string]source.Files{
		"BOM":  rewritten(func(s string) string { return "\uFEFF" + s }),
		"CRLF": replaced("\n", "\r\n"),
		"CR":   replaced("\n", "\r"),
		"UTF-16": rewritten(func(s string) string {
			s, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
			require.NoError(t, err)
			return s
		}),
		"comments":  replaced("allow if", "# METADATA\n# title: t\nallow if"),
		"layout":    replaced("input.args.n[_] < data.max", "{\n\tinput.args.n[_]   <  data.max # why\n}"),
		"key order": replaced(`"a": 1, "b": 2`, `"b": 2, "a": 1`),
		"rego.v1":   replaced("package assent", "package assent\nimport rego.v1"),
		"order":     with("p.rego", "package assent\n"+deny+allow),
		"files": files("t.yaml", freeForm, "z.rego", "package assent\n"+allow, "a/a.rego", "package assent\n"+deny,
			"x.json",
			`{"e": "\u00e9", "max": 5.0, "text": "a\nb\n"}`),
		"tests": with("p_test.rego", "package assent\ntest_a if true", "p_test.yaml", "a: 1", ".manifest",
			`{"revision": "2"}`),
	} {
		assert.Equal(t, version, mustLoad(t, folder).Version(), name)
	}

	seen := map[string]bool{version: true}
	for name, folder := range map[string]source.Files{
		"operator":     replaced("<", "<="),
		"data":         replaced("max: 5", "max: 5.0000000000000000001"),
		"data's type":  replaced("max: 5", "max: '5'"),
		"import":       with("p.rego", "package assent\nimport data.max as m\nallow if m"),
		"other import": with("p.rego", "package assent\nimport data.e as m\nallow if m"),
		"else":         with("p.rego", "package assent\nallow if false else := true"),
		"other else":   with("p.rego", "package assent\nallow if false else := false"),
		"grouping":     with("p.rego", "package assent\nallow if (1 + 2) * 3 == 9"),
		"no grouping":  with("p.rego", "package assent\nallow if 1 + 2 * 3 == 9"),
	} {
		version := mustLoad(t, folder).Version()
		assert.False(t, seen[version], name)
		seen[version] = true
	}
}

func TestLoad_GivesOPAsSharedTermsNoLocation(t *testing.T) {
	starter(t)
	interned := ast.Ref{ast.InternedTerm(true), ast.InternedTerm(0)}
	for _, term := range slices.Concat(ast.Equality.Ref(), ast.Or.Ref(), ast.Member.Ref(), interned) {
		assert.Nil(t, term.Location, term)
	}
}
