package assent_test

import data.assent

change(tool, args) := {
	"actor": {"id": "agent-a", "roles": ["cluster-operator"]},
	"tool": tool,
	"args": object.union({"namespace": "production", "name": "web"}, args),
	"state": {"metadata": {"namespace": "production", "name": "web", "uid": "u-1"}, "spec": {}},
}

scale := change("scale_deployment", {"replicas": 3})

codes(entries) := {entry.code | some entry in entries}

test_production_change_needs_review if {
	codes(assent.review) == {"cluster_change"} with input as scale
	count(assent.deny) == 0 with input as scale
}

test_tool_without_a_schema_is_not_allowed if {
	not assent.allow with input as scale with data.schemas as {}
}
