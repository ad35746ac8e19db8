package assent_test

import data.assent

grant(role) := {
	"actor": {"id": "agent-a", "roles": ["access-agent"]},
	"tool": "grant_role",
	"resource": "sam",
	"args": {"role": role, "days": 1, "reason": "On call."},
	"state": {"employment": "active", "groups": ["staff", "engineering"]},
}

codes(entries) := {entry.code | some entry in entries}

test_admin_needs_two_approvers if {
	some entry in assent.review with input as grant("admin")
	[entry.quorum, entry.approvers] == [2, ["group:security"]]
}

test_every_role_is_well_formed if {
	every name, _ in data.roles {
		not "policy_error" in codes(assent.deny) with input as grant(name)
	}
}

test_misspelt_setting_denies if {
	misspelt := object.union(object.remove(data.roles.admin, ["quorum"]), {"qorum": 2})
	codes(assent.deny) == {"policy_error"} with input as grant("admin") with data.roles.admin as misspelt
}

test_limit_in_quotes_denies if {
	codes(assent.deny) == {"policy_error"} with input as grant("admin") with data.roles.admin.max_days as "7"
}

test_tool_without_a_schema_is_not_allowed if {
	not assent.allow with input as grant("viewer") with data.schemas as {}
}

test_nobody_decides_on_their_own_access if {
	vote := object.union(grant("admin"), {"reviewer": {"id": "Sam", "groups": ["security"]}})
	codes(assent.ineligible) == {"own_access"} with input as vote
}
