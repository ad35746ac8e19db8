# METADATA
# title: Starter
# description: Decides each call from its tool's entry in data.yaml.
package assent

# The called tool's entry. A rule that reads a setting which the tool does not have is skipped.
settings := data.tools[input.tool]

# METADATA
# description: A tool passes only if it is listed, has a schema, and the actor has one of its roles.
# entrypoint: true
allow if offered(input.tool)

tools contains name if {
	some name, _ in data.tools
	offered(name)
}

offered(name) if {
	data.schemas[name].args
	some role in input.actor.roles
	role in data.tools[name].roles
}
