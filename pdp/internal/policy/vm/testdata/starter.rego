package p

tool := data.tools[input.tool]

allow if tool

deny contains {"code": "missing_role", "message": sprintf("%s needs the role %s", [input.tool, tool.role])} if {
	not tool.role in input.actor.roles
}

deny contains {"code": "over_limit", "message": sprintf("%s is above %v", [limit.field, limit.deny_above]), "field": limit.field} if {
	some limit in tool.limits
	input.args[limit.field] > limit.deny_above
}

deny contains "the invoice is on hold" if input.state.dispute_hold == true

review contains {"code": "over_threshold", "message": $"{limit.field} is above {limit.review_above}", "approvers": limit.approvers} if {
	some limit in tool.limits
	input.args[limit.field] > limit.review_above
}

preconditions contains path if some path in tool.bind

budgets contains {"code": "daily", "key": input.actor.id, "amount": input.args.amount, "max": tool.daily, "window": "24h"} if tool.daily
