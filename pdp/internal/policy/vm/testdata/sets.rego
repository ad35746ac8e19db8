package p

roles := {role | some role in input.actor.roles}

needed := {role | some role in data.tools[input.tool].any_role}

known_tools := object.keys(data.tools)

allow if {
	input.tool in known_tools
	count(roles & needed) > 0
}

deny contains $"unknown argument {name}" if some name in (object.keys(input.args) - {"amount", "items", "path", "to"})

review contains "a role is foreign" if count(roles - {"support", "finance"}) > 0

preconditions := roles | needed

budgets[role] contains input.tool if some role in roles
