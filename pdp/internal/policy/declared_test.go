package policy

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/assent-pdp/assent/pdp/internal/policy/source"
)

const declaredSchemas = `
schemas:
  refund:
    args:
      required: [memo]
      properties:
        amount: {type: number}
        items: {items: {$ref: "#/$defs/item"}}
        labels: {additionalProperties: {type: string}}
        extra: {additionalProperties: true}
        headers: {patternProperties: {"^x-": {}}, additionalProperties: false}
      anyOf: [{properties: {card: {}}}, {properties: {iban: {}}}]
      $defs: {item: {properties: {price: {}}}}
    state: {properties: {status: {}}}
  mail:
    args: {properties: {to: {}}}
`

func undeclaredIn(rule string) source.Problems {
	_, err := Load(rules(rule, "data.yaml", declaredSchemas), testOptions)
	problems, _ := errors.AsType[source.Problems](err)
	return problems
}

func TestUndeclared_NamesThePathAndTheFix(t *testing.T) {
	const amount = "p.rego:2: input.args.amont is not declared in any schema, so nothing checks it: " +
		"did you mean amount?"
	const price = "input.args.items[_].prise is not declared in any schema, so nothing checks it: did you mean price?"
	for rule, want := range map[string]string{
		`allow if input.args.amont > 1`:                                 amount,
		`allow if not input.args["amont"]`:                              amount,
		`allow if { a := input.args; a.amont > 1 }`:                     amount,
		`allow if object.get(input.args, "amont", 0) > 1`:               amount,
		`allow if object.get(input, ["args", "amont"], 0) > 1`:          amount,
		`deny contains sprintf("%v", [input.args.amont])`:               amount,
		`editable contains {"field": "args.amont"}`:                     amount,
		"allow if args.amont > 1\nargs := i.args\ni := input":           amount,
		"import input.args\nallow if args.amont > 1":                    "p.rego:3: input.args.amont",
		"allow if false\nelse if input.args.amont":                      "p.rego:3: input.args.amont",
		`allow if { some item in input.args.items; item.prise > 1 }`:    price,
		`allow if { every item in input.args.items { item.prise > 1 }}`: price,
		`allow if sum([i.prise | some i in input.args.items]) > 1`:      price,
		`allow if input.args.headers.host`:                              "input.args.headers.host is not",
		`allow if input.args.amount.value`:                              "input.args.amount.value is not",

		`allow if input.state.amount`: "add it under `properties` in data.schemas[tool].state",

		`preconditions contains {"path": "state.stats"}`:                "did you mean status?",
		`allow if { input.tool == "mail"; input.args.amount }`:          "not declared in the schema of mail",
		`allow if { input.tool in {"mail", "sms"}; input.args.amount }`: "not declared in the schema of mail or sms",
	} {
		if problems := undeclaredIn(rule); assert.Len(t, problems, 1, rule) {
			assert.ErrorContains(t, problems, want, rule)
		}
	}
}

func TestUndeclared_RaisesNoFalseAlarm(t *testing.T) {
	for _, rule := range []string{
		`allow if [input.args.amount, input.args.to, input.args.memo, input.args.card, input.args.iban, ` +
			`input.state.status]`,
		`allow if [input.args.labels.any, input.args.extra.any.depth, input.args.headers["x-id"], ` +
			`input.args.items[0].price]`,
		`allow if { some key in ["a"]; input.args[key] }`,
		`allow if input.actor.attributes.team`,
		`allow if { input.tool != "mail"; input.args.amount }`,
		`allow if { not input.tool == "mail"; input.args.amount }`,
		`allow if { mail := input.tool == "mail"; mail == false; input.args.amount }`,
		`allow if { count(input.args) > 0; object.get(input.args, [], 0) }`,
		`preconditions contains "state"`,
		`editable contains {"field": "args.items.0.price"}`,
	} {
		assert.Empty(t, undeclaredIn(rule), rule)
	}
}
