# METADATA
# title: Access
# description: Lets an agent grant and revoke the roles in data.yaml.
package assent

# METADATA
# description: An agent with the right role may use these tools on a named person.
# entrypoint: true
allow if input.tool in tools

tools contains name if {
	data.agent_role in input.actor.roles
	some name in {"list_grants", "grant_role", "revoke_role"}
	data.schemas[name].args
}

deny contains {"code": "no_person", "message": "Name the person in the call's resource."} if {
	input.tool in tools
	trim_space(input.resource) == ""
}
