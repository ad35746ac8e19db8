package p

default allow := false

allow if has_role("support")

allow if tier(input.args.amount) == "low"

has_role(role) if {
	some held in input.actor.roles
	held == role
}

tier(amount) := "high" if {
	amount > 1000
} else := "middle" if {
	amount > 100
} else := "low"

default ceiling(_) := 0

ceiling("create_refund") := 500

ceiling("send_email") := 5

ceiling("read_file") := 1

deny contains concat(" ", [input.tool, "is over its ceiling"]) if to_number(input.args.amount) > ceiling(input.tool)

review contains role if {
	some role in ["support", "finance", "admin"]
	not has_role(role)
}

preconditions := object.get(input, ["state", "status"], "unknown")

budgets := allowed if allowed := allow with input.args.amount as 5
