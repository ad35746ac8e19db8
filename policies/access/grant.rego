package assent

# The entry of the role to grant. It is undefined for other tools, and for a role that is not listed.
role := data.roles[input.args.role] if input.tool == "grant_role"

deny contains {"code": "unknown_role", "message": "This role cannot be granted.", "field": "args.role"} if {
	input.tool == "grant_role"
	not role
}

deny contains {"code": "not_employed", "message": "Only active staff get roles.", "field": "state.employment"} if {
	input.tool == "grant_role"
	input.state.employment != "active"
}

deny contains {"code": "wrong_group", "message": "No group of theirs has this role.", "field": "state.groups"} if {
	role
	not in_any(role.groups)
}

deny contains {"code": "conflict", "message": "One of the person's groups rules it out.", "field": "state.groups"} if {
	in_any(role.conflicts)
}

deny contains {"code": "too_long", "message": message, "field": "args.days"} if {
	role
	input.args.days > role.max_days
	message := sprintf("This role is granted for at most %v days.", [role.max_days])
}

in_any(groups) if {
	some group in groups
	group in input.state.groups
}

review contains entry if {
	role
	role.quorum != 0
	entry := {
		"code": "role_grant",
		"message": sprintf("Granting %s needs approval.", [input.args.role]),
		"field": "args.role",
		"approvers": role.approvers,
		"quorum": role.quorum,
	}
}

# An approval is void if the person leaves, or joins or leaves a group, before the grant is made.
preconditions contains path if {
	input.tool == "grant_role"
	some path in {"state.employment", "state.groups"}
}

editable contains {"field": "args.days"} if input.tool == "grant_role"

budgets contains charge if {
	input.tool == "grant_role"
	charge := {
		"code": "daily_grants",
		"key": input.actor.id,
		"amount": 1,
		"max": data.daily_grants.max,
		"window": "24h",
		"over": "review",
		"approvers": data.daily_grants.approvers,
	}
}

ineligible contains {"code": "own_access", "message": "You cannot decide on your own access."} if {
	lower(input.reviewer.id) == lower(trim_space(input.resource))
}
