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

test_every_namespace_is_well_formed if {
	every name, _ in data.namespaces {
		not "policy_error" in codes(assent.deny) with input as change("get_deployment", {"namespace": name})
	}
}

test_misspelt_setting_denies if {
	misspelt := {"max_replicas": 50, "qorum": 1, "approvers": ["group:sre"]}
	codes(assent.deny) == {"policy_error"} with input as scale with data.namespaces.production as misspelt
}

test_blank_freeze_annotation_denies if {
	codes(assent.deny) == {"policy_error"} with input as scale with data.freeze_annotation as null
}

test_prefix_without_a_slash_trusts_nothing if {
	call := change("set_image", {"image": "registry.example.com.example.net/web"})
	codes(assent.deny) == {"untrusted_image"} with input as call with data.image_prefixes as ["registry.example.com"]
}

test_tool_without_a_schema_is_not_allowed if {
	not assent.allow with input as scale with data.schemas as {}
}
