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

test_tool_without_a_schema_is_not_allowed if {
	not assent.allow with input as grant("viewer") with data.schemas as {}
}

test_nobody_decides_on_their_own_access if {
	vote := object.union(grant("admin"), {"reviewer": {"id": "Sam", "groups": ["security"]}})
	codes(assent.ineligible) == {"own_access"} with input as vote
}
