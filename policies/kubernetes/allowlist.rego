# METADATA
# title: Kubernetes
# description: Lets an agent change deployments and ConfigMaps in the namespaces in data.yaml.
package assent

changes := {"scale_deployment", "set_image", "update_configmap"}

# It is undefined for a namespace that is not listed. That call is denied, and the rules that read this are left out.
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
