# METADATA
# title: Kubernetes
# description: Lets an agent change deployments and ConfigMaps in the namespaces in data.yaml.
package assent

changes := {"scale_deployment", "set_image", "update_configmap"}

namespace := data.namespaces[input.args.namespace]

# METADATA
# description: An agent with the right role may use these tools.
# entrypoint: true
allow if input.tool in tools

tools contains name if {
	data.agent_role in input.actor.roles
	some name in (changes | {"get_deployment"})
	data.schemas[name].args
}

deny contains {"code": "unknown_namespace", "message": "This namespace is off limits.", "field": "args.namespace"} if {
	input.tool in tools
	not namespace
}

# A setting that is misspelt or left blank would switch its check off, so it denies instead.
deny contains {"code": "policy_error", "message": message} if {
	namespace
	not well_formed
	message := sprintf("data.yaml: namespaces.%s needs max_replicas, quorum and approvers.", [input.args.namespace])
}

deny contains {"code": "policy_error", "message": "data.yaml: freeze_annotation must be an annotation's name."} if {
	not freeze_annotation
}

well_formed if {
	{name: type_name(value) | some name, value in namespace} == {
		"max_replicas": "number",
		"quorum": "number",
		"approvers": "array",
	}
}

freeze_annotation := data.freeze_annotation if is_string(data.freeze_annotation)
