package assent

preconditions contains ["state", fact] if some fact in settings.binds

# A required fact is bound too, so a call that leaves it out is denied.
preconditions contains ["state", fact] if some fact, _ in settings.requires

# Naming any fact stops the whole state from being bound, so name that as well.
preconditions contains "state" if {
	settings.requires
	not settings.binds
}

deny contains {"code": "wrong_state", "message": message, "field": ["state", fact]} if {
	some fact, wanted in settings.requires
	input.state[fact] != wanted
	message := sprintf("%s needs state.%s to be %s.", [input.tool, fact, json.marshal(wanted)])
}

editable contains {"field": ["args", arg], "options": options} if some arg, options in settings.editable
