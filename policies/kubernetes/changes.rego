package assent

deny contains {"code": "wrong_object", "message": "The state is of another object.", "field": ["args", key]} if {
	input.tool in changes
	some key in {"namespace", "name"}
	input.args[key] != input.state.metadata[key]
}

deny contains {"code": "frozen", "message": "Changes to this object are frozen.", "field": freeze_path} if {
	input.tool in changes

	# An object with no annotations is not frozen.
	data.freeze_annotation in object.keys(object.get(input.state.metadata, "annotations", {}))
}

deny contains {"code": "too_many_replicas", "message": message, "field": "args.replicas"} if {
	input.tool == "scale_deployment"
	namespace
	input.args.replicas > namespace.max_replicas
	message := sprintf("This namespace allows at most %v replicas.", [namespace.max_replicas])
}

deny contains {"code": "untrusted_image", "message": "The image's registry is not listed.", "field": "args.image"} if {
	input.tool == "set_image"
	not trusted(input.args.image)
}

trusted(image) if {
	some prefix in data.image_prefixes
	startswith(image, prefix)
}

review contains entry if {
	input.tool in changes
	namespace
	namespace.quorum != 0
	entry := {
		"code": "cluster_change",
		"message": sprintf("A change in %s needs approval.", [input.args.namespace]),
		"approvers": namespace.approvers,
		"quorum": namespace.quorum,
	}
}

editable contains {"field": "args.replicas"} if input.tool == "scale_deployment"
