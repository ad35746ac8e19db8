package policy

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestResult_ResultBuiltInTheBody_IsAPolicyError(t *testing.T) {
	const message = `sprintf("%v", [input.args.absent])`
	for _, text := range []string{
		`review contains {"approvers": [who]} if { input.args.n > 1; who := input.state.owner }`,
		`review contains {"approvers": [who]} if { who := input.state.owner; input.args.n > 1 }`,
		`review contains {"approvers": who} if { input.args.n > 1; who := [input.state.owner] }`,
		`review contains {"approvers": who} if who := [input.state.owner]`,
		`review contains {"approvers": [who]} if { some row in input.args.rows; row.n > 1; who := row.owner }`,
		"import input.state\n" + `review contains {"approvers": [who]} if { input.args.n > 1; who := state.owner }`,
		`review contains e if { input.args.n > 1; e := object.union({"code": "c"}, {"message": input.args.absent}) }`,
		`deny contains m if { input.args.n > 1; m = ` + message + ` }`,
		`deny contains m if { some m; ` + message + ` = m; input.args.n > 1 }`,
		`deny contains m if { m := ` + message + `; input.args.n > 1 }`,
		`deny contains m if { input.args.n > 1; who := input.args.absent; m := sprintf("%v", [who]) }`,
		`deny contains m if { some i; input.args.rows[i].n > 1; m := sprintf("%v", [input.args.rows[i].owner]) }`,
		"deny contains m if { input.args.n > 1; m := say(input.args) }\n" + `say(a) := sprintf("%v", [a.absent])`,
		"deny contains m if { input.args.n > 1; m := say(input.args.absent) }\n" + `say(a) := sprintf("%v", [a])`,
		"deny contains m if m := fault(input.args)\n" + `fault(a) := sprintf("%v", [a.absent]) if a.n > 1`,
		`deny contains m if { hold := input.state.hold; m := sprintf("%v", [hold]) }`,
		`deny contains m if { some row in input.args.rows; m := row.error }`,
		"deny contains m if some m in holds\nholds contains input.state.hold",
		"deny contains m if m := fault\nfault := " + message + " if input.args.n > 1",
		"deny contains m if some m in problems\nproblems contains " + message + " if input.args.n > 1",
		"deny contains m if problems[m]\nproblems contains input.args.absent if input.args.n > 1",
		"deny contains problems[_]\nproblems contains m if { input.args.n > 1; m := input.args.absent }",
		"deny contains {\"code\": c, \"message\": m} if some c, " +
			"m in problems\nproblems[c] := " + message + " if some c in [\"a\"]",
		"review contains m if some m in (a | {\"x\"})\na contains m if some m in b\nb contains " + message,
	} {
		v := evaluate(t, text+"\nallow := true", `{"n": 2, "rows": [{"n": 2}]}`)
		if assert.Len(t, v.Faults, 1, text) {
			assert.Equal(t, "policy_error", v.Faults[0].GetCode(), text)
			assert.Contains(t, v.Faults[0].GetMessage(), " is missing", text)
		}
	}
}

func TestResult_LibrarysUndefinedEntry_NamesItsLine(t *testing.T) {
	for _, text := range []string{
		"deny contains m if some m in data.checks.one.deny",
		"deny contains m if some m in data.checks[_].deny",
		"import data.checks.one\ndeny contains m if m := one.deny[_]",
	} {
		p := mustLoad(t, rules(text+"\nallow := true", "l.rego",
			"package checks.one\n"+`deny contains sprintf("%v", [input.args.absent]) if input.args.n > 1`))
		_, v := p.Evaluate(newCall(t, "t", `{"n": 2}`, `{}`), noon)
		require.Len(t, v.Faults, 1, text)
		assert.Contains(t, v.Faults[0].GetMessage(), "l.rego:2: input.args.absent is missing", text)
	}
}

func TestResult_IfThereIsOne_StaysACondition(t *testing.T) {
	const table = "\ntable := {\"other\": {\"review\": \"x\"}}"
	for _, text := range []string{
		`review contains x if x := table[input.tool].review` + table,
		`review contains x if { input.args.n > 1; x := table[input.tool].review }` + table,
		`review contains x if x := object.remove(table[input.tool], ["a"])` + table,
		`review contains x if { entry := table[lower("OTHER")]; input.args.n > 1; ` +
			`x := entry.review }` + "\ntable := json.unmarshal(`{\"other\": {}}`)",
		`deny contains m if { input.args.n > 1; input.state.hold; m := input.state.hold }`,
		`deny contains m if { input.args.n > 1; m := input.state.hold; m != "" }`,
		`deny contains "x" if { input.args.n > 1; hold := input.state.hold }`,
		`deny contains m if { m := sprintf("%v", [input.args.none[i]]); input.args.n > 1 }`,
		`deny contains m if { input.args.n > 1; worst := max(input.args.none); m := sprintf("%v", [worst]) }`,
		"deny contains m if { input.args.n > 1; m = input.resource }\nm := \"other\"",
		`deny contains m if { some m in ["other"]; m = concat("", [input.tool]) }`,
		"deny contains m if { input.args.n > 1; m := fault(input.args) }\nfault(a) := \"big\" if a.n > 5",
		"deny contains m if { input.args.n > 1; m := reason(input.tool) }\nreason(tool) := table[tool].review" + table,
		"deny contains m if { input.args.n > 1; m := reason(input.tool) }\nreason(\"other\") := \"no\"",
		"deny contains upper(p) if { some p in paths; startswith(p, \"/etc\") }\npaths contains lower(input.args.path)",
	} {
		v := evaluate(t, text, `{"n": 2, "none": [], "rows": [{"n": 2}]}`)
		assert.Empty(t, summary(v), "%s: %v", text, v.Faults)
	}
}

func TestResult_HelperWithAFallback_StillFallsBack(t *testing.T) {
	for _, helper := range []string{
		"default code := \"plain\"\ncode := lower(input.args.absent)",
		`code := lower(input.args.absent) if true else := "plain"`,
	} {
		assert.Equal(t, []string{"deny plain"},
			summary(evaluate(t, "deny contains {\"code\": c} if c := code\n"+helper, `{}`)), helper)
	}
}
