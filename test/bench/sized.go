package main

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

// The workloads here have a size, and a policy of their own that denies about one call in ten.

func policyOf(rules string, schemas, data object) map[string]string {
	return map[string]string{
		"policy.rego":  "package assent\n" + rules,
		"schemas.json": toJSON(object{"schemas": schemas}),
		"data.json":    toJSON(data),
	}
}

// requiring gives the schema of an object that has all of these fields.
func requiring(fields object) object {
	return object{"type": "object", "required": slices.Sorted(maps.Keys(fields)), "properties": fields}
}

func takes(args object) object { return object{"args": requiring(args)} }

func arrayOf(item object) object { return object{"type": "array", "items": item} }

var aNumber, aString = object{"type": "number"}, object{"type": "string"}

// listOf returns n items, made from their positions.
func listOf(n int, item func(i int) any) []any {
	items := make([]any, n)
	for i := range items {
		items[i] = item(i)
	}
	return items
}

func numbered(n int, format string) []any {
	return listOf(n, func(i int) any { return fmt.Sprintf(format, i) })
}

// mostlyAllowed draws calls that are allowed, except for the bad ones, which are denied with this code.
func mostlyAllowed(policy map[string]string, n int, code string, draw func(r *rand.Rand, bad bool) sample) *workload {
	drawn := 0
	return newWorkload(policy, n, func(r *rand.Rand) sample {
		drawn++
		bad := drawn%11 == 0
		s := draw(r, bad)
		s.resource, s.want = fmt.Sprint("record-", r.IntN(1_000_000)), allowed
		if bad {
			s.want = denied(code)
		}
		return s
	})
}

func either[T any](bad bool, ifBad, otherwise T) T {
	if bad {
		return ifBad
	}
	return otherwise
}

// perToolRules has an allow rule and a deny rule for each tool.
func perToolRules(rules int) *workload {
	var text strings.Builder
	schemas := object{}
	for tool := range rules / 2 {
		schemas[fmt.Sprint("tool_", tool)] = takes(object{"amount": aNumber})
		fmt.Fprintf(&text, `
allow if {
	input.tool == "tool_%[1]d"
	"support" in input.actor.roles
}

deny contains {"code": "over_limit", "message": "The amount is above %[2]d."} if {
	{
}
	input.tool == "tool_%[1]d"
	input.args.amount > %[2]d
}
`, tool, 100+tool)
	}
	policy := policyOf(text.String(), schemas, nil)
	return mostlyAllowed(policy, variety, "over_limit", func(r *rand.Rand, bad bool) sample {
		return sample{
			tool: fmt.Sprint("tool_", r.IntN(rules/2)),
			args: object{"amount": r.IntN(100) + either(bad, 10_000, 1)},
		}
	})
}

// customerData looks each call's customer up in about this many bytes of data.
func customerData(bytes int) *workload {
	const bytesEach = 75
	id := func(i int) string { return fmt.Sprintf("customer-%07d", i) }
	customers := object{}
	for i := range bytes / bytesEach {
		customers[id(i)] = object{"active": true, "limit": 100 + i%900, "email": fmt.Sprintf("%06d@example.com", i)}
	}
	policy := policyOf(`
customer := data.customers[input.args.customer]

allow if customer.active

deny contains {"code": "over_limit", "message": "The amount is above the customer's limit."} if {
	input.args.amount > customer.limit
}
`, object{"grant_credit": takes(object{"customer": aString, "amount": aNumber})}, object{"customers": customers})
	return mostlyAllowed(policy, variety, "over_limit", func(r *rand.Rand, bad bool) sample {
		return sample{
			tool: "grant_credit",
			args: object{"customer": id(r.IntN(bytes / bytesEach)), "amount": r.IntN(100) + either(bad, 1000, 1)},
		}
	})
}

// textArgument writes a file of about this many bytes.
func textArgument(bytes int) *workload {
	return fileWrites(func(r *rand.Rand) any {
		var text strings.Builder
		for text.Len() < bytes {
			fmt.Fprintf(&text, "Line %d of the \"café\" report, with nothing much to say.\n", r.IntN(10_000))
		}
		return text.String()
	})
}

// rowsArgument writes a table of about this many bytes.
func rowsArgument(bytes int) *workload {
	const bytesEach = 50
	return fileWrites(func(r *rand.Rand) any {
		return listOf(bytes/bytesEach, func(i int) any {
			return object{"sku": fmt.Sprintf("sku-%08d", i), "quantity": 1 + r.IntN(9), "price": 100 + r.IntN(9000)}
		})
	})
}

func fileWrites(content func(*rand.Rand) any) *workload {
	policy := policyOf(`
allow if input.tool == "write_file"

deny contains {"code": "outside_workspace", "message": "The path is outside the workspace."} if {
	not startswith(input.args.path, "/workspace/")
}
`, object{"write_file": takes(object{"path": aString})}, nil)
	return mostlyAllowed(policy, 22, "outside_workspace", func(r *rand.Rand, bad bool) sample {
		return sample{
			tool: "write_file",
			args: object{"path": either(bad, "/srv/report", "/workspace/report"), "content": content(r)},
		}
	})
}

// wideState names no preconditions, so all of its fields are bound.
func wideState(fields int) *workload {
	policy := policyOf(`
allow if input.tool == "update_record"

deny contains {"code": "locked", "message": "The record is locked."} if input.state.locked
`, object{"update_record": object{"state": requiring(object{"locked": object{"type": "boolean"}})}}, nil)
	return mostlyAllowed(policy, 256, "locked", func(r *rand.Rand, bad bool) sample {
		state := object{"locked": bad}
		for i := range fields - 1 {
			values := []any{fmt.Sprint("value-", r.IntN(1000)), r.IntN(100_000), r.IntN(2) == 0}
			state[fmt.Sprint("field_", i)] = values[i%3]
		}
		return sample{tool: "update_record", args: object{"owner": "dana"}, state: state}
	})
}

// loops goes through an order of this many lines, three times.
func loops(lines int) *workload {
	line := requiring(object{"quantity": aNumber, "price": aNumber})
	policy := policyOf(`
allow if {
	every line in input.args.lines { line.quantity > 0 }
	sum([cost | some line in input.args.lines; cost := line.quantity * line.price]) < 1000000
}

deny contains {"code": "too_many", "message": sprintf("Line %d orders too many.", [i])} if {
	some i, line in input.args.lines
	line.quantity > 10
}
`, object{"place_order": takes(object{"lines": arrayOf(line)})}, nil)
	return mostlyAllowed(policy, 256, "too_many", func(r *rand.Rand, bad bool) sample {
		return sample{tool: "place_order", args: object{"lines": listOf(lines, func(i int) any {
			return object{"quantity": either(bad && i == lines-1, 11, 1+r.IntN(10)), "price": 1 + r.IntN(500)}
		})}}
	})
}

// sets compares this many scopes with those that the actor's roles grant.
func sets(scopes int) *workload {
	policy := policyOf(`
granted := {scope | some role in input.actor.roles; some scope in data.grants[role]}

asked := {scope | some scope in input.args.scopes}

allow if count(asked & granted) > 0

deny contains {"code": "not_granted", "message": sprintf("%s is not granted.", [scope])} if {
	some scope in asked - granted
}
`, object{"issue_key": takes(object{"scopes": arrayOf(aString)})},
		object{"grants": object{"support": numbered(2*scopes, "scope:%d")}})
	return mostlyAllowed(policy, 256, "not_granted", func(r *rand.Rand, bad bool) sample {
		return sample{tool: "issue_key", args: object{"scopes": listOf(scopes, func(i int) any {
			return either(bad && i == 0, "scope:admin", fmt.Sprint("scope:", r.IntN(2*scopes)))
		})}}
	})
}

// regularExpressions tries this many patterns on a query.
func regularExpressions(patterns int) *workload {
	policy := policyOf(`
allow if regex.match("(?i)^select\\s", input.args.query)

deny contains {"code": "private_table", "message": "The query reads a private table."} if {
	some pattern in data.private
	regex.match(pattern, input.args.query)
}
`, object{"run_query": takes(object{"query": aString})},
		object{"private": numbered(patterns, `(?i)\b(from|join)\s+private_%d\b`)})
	return mostlyAllowed(policy, variety, "private_table", func(r *rand.Rand, bad bool) sample {
		query := fmt.Sprintf("SELECT id, total FROM %s_%d WHERE customer = %d", either(bad, "private", "orders"),
			r.IntN(patterns), r.IntN(1_000_000))
		return sample{tool: "run_query", args: object{"query": query}}
	})
}

// globs tries this many patterns on a path.
func globs(patterns int) *workload {
	policy := policyOf(`
allow if glob.match("/workspace/**", ["/"], input.args.path)

deny contains {"code": "protected_path", "message": "The path is protected."} if {
	some pattern in data.protected
	glob.match(pattern, ["/"], input.args.path)
}
`, object{"read_file": takes(object{"path": aString})},
		object{"protected": numbered(patterns, "/workspace/*/vault-%d/**")})
	return mostlyAllowed(policy, variety, "protected_path", func(r *rand.Rand, bad bool) sample {
		path := fmt.Sprintf("/workspace/app/%s-%d/file-%d.go", either(bad, "vault", "source"), r.IntN(patterns),
			r.IntN(1000))
		return sample{tool: "read_file", args: object{"path": path}}
	})
}
