# METADATA
# title: Coding agent
# description: Lets a coding agent read and edit its project, and sends the rest to review.
package assent

# METADATA
# description: Any tool may be asked for. What the rules do not know to be harmless needs review.
# entrypoint: true
allow if input.tool != ""

review contains {"code": "unknown_tool", "message": "The policy does not know this tool."} if {
	not data.tools[input.tool]
}

review contains {"code": "unresolved", "message": listing("Not known before it runs", input.state.unresolved)} if {
	input.state.unresolved != []
}

# A message names the first few, so that a call with many still has one short reason.
listing(what, items) := sprintf("%s: %s.", [what, concat(", ", array.slice(sort(items), 0, 5))])
