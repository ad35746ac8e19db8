package policy

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLoad_TestThatCanNeverHold_IsRefusedWithTheWayOut(t *testing.T) {
	for _, c := range []struct{ condition, data, want string }{
		{`input.tool == "mial"`, ``, `p.rego:2: the tool "mial" has no schema, while "mail" has`},
		{`input.tool in {"pay", "Mail"}`, ``, `the tool "Mail" has no schema`},
		{`input.tool in data.risky`, "risky:\n- pay\n- maill", `the tool "maill" (more.yaml:3) has no schema`},
		{`data.risky[input.tool]`, "risky:\n  pays: true", `the tool "pays" (more.yaml:2) has no schema`},
		{`input.args.env == "production"`, ``, `is never "production": did you mean "prod"?`},
		{`not input.args.env == "live"`, ``, `is always one of ["prod","staging"], so it is never "live"`},
		{`input.args.env in data.envs`, "envs: [production, staging]", `"production" (more.yaml:1): did you mean`},
		{`input.resource in data.ids`, "ids: [a, 10042]", "is never 10042 (more.yaml:1): put that in quotes"},
		{`input.args.amount in {1, "2"}`, ``, `is never "2": write it with no quotes`},
		{`input.args.force == "true"`, ``, "is always of type boolean"},
		{`input.resource in data.blocked`, ``, "write table[key] to look for a key"},
		{`data.ids[input.resource]`, "ids: [a]", "write `input.resource in data.ids`"},
		{`input.resource in data.ids`, "ids: r-1", "is not a list"},
		{`not data.auto`, "auto: no", `data.auto is the text "no" (more.yaml:1), which is neither true nor false`},
		{`not data.by_tool[input.tool].auto`, "by_tool: {pay: {auto: Off}}", `is the text "Off"`},
		{`data.strict == true`, "strict: yes", `is the text "yes"`},
		{`not data.auto`, "auto:", "data.auto is blank"},
		{`not data.by_tool[input.tool].auto`, "by_tool: {pay: {auto: }, mail: {auto: true}}", "is blank"},
		{`not object.get(data.cfg, "auto", false)`, "cfg: {auto: no}", `is the text "no"`},
		{`object.get(input.args, "env", "") == "production"`, ``, `did you mean "prod"?`},
		{`data.live[input.args.env]`, "live: {production: true}", `did you mean "prod"?`},
		{`5 in input.actor.roles`, ``, "put that in quotes"},
		{`input.tool == ["pay"]`, ``, "use `in` to look in a list"},
		{`{ some id in data.ids; id == input.resource }`, "ids: r-1", "is not a list"},
		{"not problems\nproblems contains 1 if input.resource == \"a\"", ``, "true even with no members"},
		{`object.get(data.limit, "treshold", 9) < 1`, "limit: {threshold: 1}", "did you mean threshold?"},
		{`data.by[input.tool].threshold < 1`, "by: {pay: {treshold: 1}, mail: " +
			"{threshold: 1}}", "one entry has treshold"},
		{`{ l := data.limit; input.args.amount > l.treshold }`, "limit: {threshold: 1}", "did you mean threshold?"},
		{`data.tools[input.tool].reviev`, ``, "data.tools[input.tool].reviev does not exist"},
		{`input.args.amount > data.ceiling`, ``, "falls back on a safe value with `default` or `else`"},
	} {
		more := []string{"data.yaml", shopData}
		if c.data != "" {
			more = append(more, "more.yaml", c.data)
		}
		_, err := Load(rules(`review contains "x" if `+c.condition, more...), testOptions)
		if assert.ErrorContains(t, err, c.want, c.condition) {
			assert.NotContains(t, err.Error(), "empty", "an empty value would switch the rule off")
		}
	}
}

func TestLoad_MalformedLiteralEntry_IsRefused(t *testing.T) {
	const budget = `budgets contains {"code": "c", "key": input.actor.id, "amount": input.args.amount, "max": 9, `
	for text, want := range map[string]string{
		budget + `"window": "1mo"} if input.tool == "pay"`: "p.rego:2: rule budgets (c): " +
			"window must be a duration",
		budget + `"window": "1h", "ovre": "review"}`:                     `unknown key "ovre": did you mean over?`,
		budget + `"over": "review", "message": m} if some m in ["a"]`:    "window is missing",
		`review contains e if e := {"approvers": [input.tool, "fin"]}`:   `the approver "fin" must be`,
		`review contains {"quorum": data.caps.other - 1, "separate": 1}`: "separate must be true or false",
		`review contains {"approvers": data.hr.lee.manager}`:             "approvers must be a list",
		`preconditions contains "args.amount"`:                           "args.amount is not in state",
		`ineligible contains {"mesage": input.reviewer.id}`:              "did you mean message?",
	} {
		expect(t, "refused", want, policyCase{rules: text})
	}
}

func TestLoad_MissingDataThatCannotLoosen_IsAccepted(t *testing.T) {
	const large = "\nreview contains \"x\" if input.args.amount > limit"
	expect(t, "review", "", only(
		"limit := data.config.limit if true else := 100"+large,
		"default limit := 100\nlimit := to_number(data.config.limit)"+large,
		"limit := data.config.limit\nlimit := 100 if not data.config.limit"+large,
		`review contains "x" if not data.config.auto_approve`,
		"exempt if input.actor.id in data.exempt\nreview contains \"x\" if not exempt",
	)...)
	expect(t, "refused", "does not exist", only(
		`allow if not data.lockdown`,
		`review contains "x" if not input.actor.id in data.exempt`,
		"default large := false\nlarge if input.args.amount > data.config.limit\nreview contains \"x\" if large",
	)...)
}

func TestLoad_UnusedRulesOfALibrary_AreAccepted_UnlessTheyAreMeantForAssent(t *testing.T) {
	expect(t, "allow", "",
		policyCase{library: `deny(reason) := {"allow": false, "reason": reason}`},
		policyCase{library: `deny contains "x" if input.kind == "Pod"`},
		policyCase{library: `allow if input.tool == "x"`},
		policyCase{library: `fetch(url) := http.send({"method": "get", "url": url})`},
	)
	const forgotten = `deny contains "x" if input.tool == "pay"`
	expect(t, "refused", "library.rego:2: deny in `package library` is never used", policyCase{library: forgotten})
	_, err := Load(rules("allow := true", "vendor/kit/p.rego", "package kit\n"+forgotten), testOptions)
	assert.NoError(t, err)
}

func TestLoad_DataThatFailsItsOwnSchema_IsRefused(t *testing.T) {
	const schema = `data_schema:
  additionalProperties: false
  required: [limit]
  properties: {limit: {type: number}}`
	for data, want := range map[string]string{
		"limit: 1,000":        "d.yaml:1: data.limit must be of type number, not string",
		"limit: 1\nlimits: 2": "d.yaml:2: data.limits is not a setting that the rules read: did you mean limit?",
		"schemas: {}":         "data.limit is required",
	} {
		_, err := Load(files("p.rego", "package assent\nallow := true", "s.yaml", schema, "d.yaml", data), testOptions)
		assert.ErrorContains(t, err, want)
	}
}
