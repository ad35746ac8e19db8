# METADATA
# title: Starter
# description: Decides each call from its tool's entry in data.yaml.
package assent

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

# A setting that is misspelt or left blank would switch its check off, so it denies instead.
deny contains {"code": "policy_error", "message": message} if some message in bad_settings[input.tool]

bad_settings[tool] contains message if {
	some tool, entry in data.tools
	some name, value in entry
	not has_type(setting_types, name, value)
	message := sprintf("data.yaml: tools.%s.%s is not a setting, or has the wrong form.", [tool, name])
}

bad_settings[tool] contains message if {
	some tool, entry in data.tools
	some section, types in section_types
	some name, value in entry[section]
	not has_type(types, name, value)
	message := sprintf("data.yaml: tools.%s.%s.%v is not a setting, or has the wrong form.", [tool, section, name])
}

has_type(types, name, value) if types[name] == type_name(value)

setting_types := {
	"roles": "array",
	"review": "object",
	"budget": "object",
	"binds": "array",
	"requires": "object",
	"editable": "object",
}

section_types := {
	"review": {
		"above": "object",
		"approvers": "array",
		"quorum": "number",
		"review_ttl": "string",
		"approval_ttl": "string",
	},
	"budget": {"code": "string", "arg": "string", "max": "number", "window": "string", "over": "string"},
}
