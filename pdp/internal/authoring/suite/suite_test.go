package suite

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/internal/authoring/eval"
	"github.com/assent-pdp/assent/pdp/internal/policy/source"
)

const rules = `package assent
allow if input.tool in {"pay", "broken"}
deny contains {"code": "bad", "field": ["args", key]} if some key, "bad" in input.args
deny contains "late" if time.weekday(time.now_ns()) == input.args.closed
deny contains "runner" if "banned" in input.runner.groups
deny contains data.messages[input.actor.id] if input.tool == "broken"
review contains {"code": "big", "approvers": ["user:b", "user:a"]} if input.args.account == 9007199254740993
review contains {"code": "own", "separate": true} if input.args.account == 1
budgets contains {"code": "cap", "key": "k", "amount": n, "max": 0.3, "window": "24h"} if {
	input.args.amount
	n := input.args.amount
}
ineligible contains {"code": "intern"} if "interns" in input.reviewer.groups
`

const settings = `messages: {b: Broken.}
schemas:
  pay: {args: {properties: {closed: {type: string}, account: {type: integer}, amount: {type: number}}}}
  broken: {args: {type: object}}
`

func read(t *testing.T, files map[string]string) (*Suite, source.Problems) {
	t.Helper()
	folder := source.Files{"p.rego": []byte(rules), "settings.yaml": []byte(settings)}
	for name, text := range files {
		folder[name] = []byte(text)
	}
	loaded, err := eval.Load(folder)
	require.NoError(t, err)
	return Read(loaded)
}

// table gives one case, with each of its keys on a line of its own from line 3.
func table(keys ...string) map[string]string {
	return map[string]string{"a_test.yaml": "a_test:\n- name: it\n  " + strings.Join(keys, "\n  ") + "\n"}
}

func pay(args string) string { return "call: {actor: {id: a}, tool: pay, args: {" + args + "}}" }

func runOne(t *testing.T, files map[string]string) Test {
	t.Helper()
	s, problems := read(t, files)
	require.Empty(t, problems)
	report, err := s.Run(t.Context())
	require.NoError(t, err)
	require.Len(t, report.Tests, 1)
	return report.Tests[0]
}

func TestTable_RightExpectations_Pass(t *testing.T) {
	for _, keys := range [][]string{
		{pay("a: bad, b: bad"), "decision: deny", "reasons: [bad, {field: args.a}]"},
		{pay("account: 9007199254740993"), "decision: needs-review", "requirements: [{approvers: [user:b, user:a], " +
			"review_ttl: 1d}]"},
		{pay("account: 1"), "decision: needs-review", "requirements: [{code: own, separate: true}]"},
		{pay("account: 9007199254740992"), "decision: allow", "requirements: []"},
		{pay("amount: 0.2"), "spent: {cap: 0.1}", "decision: allow", "budgets: [{amount: 0.20, over: deny}]"},
		{pay("amount: 0.2"), "spent: {cap: 0.11}", "decision: deny", "reasons: [cap]"},
		{pay("closed: Thursday"), "now: 2030-01-31T09:00:00Z", "decision: deny"},
		{pay("closed: Thursday"), "now: 2030-01-31T23:00:00-05:00", "decision: allow"},
		{pay(""), "runner: {groups: [banned]}", "decision: deny"},
		{pay(""), "decision: allow", "reviewer: {id: r, groups: [interns]}", "ineligible: [intern]"},
		{"call: {actor: {id: a}, tool: broken}", "decision: deny", "reasons: [policy_error]"},
	} {
		test := runOne(t, table(keys...))
		assert.Equal(t, Passed, test.Status, "%v: %v", keys, test.Failures)
	}
}

func TestTable_WrongExpectation_GivesLineWantedAndGot(t *testing.T) {
	for want, keys := range map[Failure][]string{
		{5, "reasons", "[bad]", "[bad, bad]"}: {pay("a: bad, b: bad"), "decision: deny",
			"reasons: [bad]"},
		{5, "requirements", "[{separate: false}]", `[{code: "own", separate:`}: {
			pay("account: 1"), "decision: needs-review", "requirements: [{separate: false}]",
		},
		{5, "budgets", "[]", "[cap]"}:            {pay("amount: 0"), "decision: allow", "budgets: []"},
		{4, "spent", "a charge to cpa", "[cap]"}: {pay("amount: 0"), "spent: {cpa: 1}", "decision: allow"},
		{6, "ineligible", "[intern]", "[]"}: {pay(""), "decision: allow", "reviewer: {id: r}",
			"ineligible: [intern]"},
		{4, "decision", "deny", "allow, because allowed ("}: {pay(""), "decision: deny"},
		{4, "decision", "deny", "deny, because policy_err"}: {"call: {actor: {id: a}, tool: broken}", "decision: deny"},
	} {
		test := runOne(t, table(keys...))
		require.Len(t, test.Failures, 1, keys)
		got := test.Failures[0]
		got.Got = got.Got[:min(len(got.Got), 24)]
		assert.Equal(t, want, got)
		assert.Equal(t, Failed, test.Status)
	}
}

func TestRead_MalformedTable_NamesLineAndFix(t *testing.T) {
	good := table(pay(""), "decision: allow")["a_test.yaml"]
	for want, files := range map[string]map[string]string{
		`:5: unknown key "reason": did you mean reasons?`: table(pay(""), "decision: allow", "reason: [x]"),
		`:5: unknown key "cod": did you mean code?`:       table(pay(""), "decision: allow", "reasons: [{cod: x}]"),
		`:3: unknown key "arg": did you mean args?`: table("call: {actor: {id: a}, tool: pay, "+
			"arg: {}}", "decision: allow"),
		`:4: "needs_review" is not a decision: did you`: table(pay(""), "decision: needs_review"),
		`:2: this case has no decision`:                 table(pay("")),
		`:4: decision must be text, and is blank`:       table(pay(""), "decision:"),
		`:5: reasons must be a list`:                    table(pay(""), "decision: allow", "reasons:"),
		`:5: an entry of reasons must be its code`:      table(pay(""), "decision: allow", "reasons: [{}]"),
		`:5: duplicate key "decision"`:                  table(pay(""), "decision: allow", "decision: deny"),
		`:5: now must be a time`:                        table(pay(""), "decision: allow", "now: 2030-01-31"),
		`:5: spent.cap must be a number`:                table(pay(""), "decision: allow", "spent: {cap: -1}"),
		`:3: a server would refuse this call`:           table("call: {tool: pay}", "decision: deny"),

		`:3: call.resource must be text`: table("call: {actor: {id: a}, tool: pay, resource: 42}", "decision: deny"),

		"`ineligible` go together":                          table(pay(""), "decision: allow", "ineligible: []"),
		`:1: a_test must be a list of cases`:                {"a_test.yaml": "a_test: []"},
		`:1: a case must have the keys`:                     {"a_test.yaml": "a_test: [x]"},
		"start it with `a_test:`":                           {"a_test.yaml": "- name: x"},
		`:5: unknown key "shared"`:                          {"a_test.yaml": good + "shared: 1"},
		`collides with a_test.yaml`:                         {"a_test.yaml": good, "a_test.yml": good},
		`collides with data.a_test`:                         {"a_test.yaml": good, "data.json": `{"a_test": 1}`},
		`collides with the package of x_test.rego`:          {"a_test.yaml": good, "x_test.rego": "package a_test"},
		`data.tests.a_test holds table tests that never ru`: {"tests/a_tests.yaml": good},
	} {
		if _, problems := read(t, files); assert.Len(t, problems, 1, want) {
			assert.ErrorContains(t, problems, want)
		}
	}
}

func TestRego_FailingTest_SaysWhere(t *testing.T) {
	for body, want := range map[string]Failure{
		"test_it if {\n\tx := [1]\n\tx == [2]\n}": {4, "x == [2]", "[2]", "[1]"},

		"test_it if {\n\ttrue\n\tdata.assent.allow\n}": {4, "data.assent.allow", "true", "false or undefined"},

		"test_it[name] if {\n\tsome name in {1, 2}\n\tname < 2\n}": {2, "case 2", "true", "false or undefined"},
		"test_it := 1": {2, "test_it", "true", "another value"},
	} {
		test := runOne(t, map[string]string{"x_test.rego": "package x\n" + body})
		assert.Equal(t, []Failure{want}, test.Failures, body)
	}
}
