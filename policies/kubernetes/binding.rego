package assent

# An approval holds for the spec that the reviewer saw. It is not bound to resourceVersion, which
# moves with every status update: that goes in state_version, and guards the write itself.
preconditions contains "state.spec" if input.tool in {"scale_deployment", "set_image"}

# An empty ConfigMap has no data.
preconditions contains {"path": "state.data", "optional": true} if input.tool == "update_configmap"

# An object that is deleted and made again is another object.
preconditions contains "state.metadata.uid" if input.tool in changes

# The annotation's absence is bound too, so a freeze after the approval voids it.
preconditions contains {"path": freeze_path, "optional": true} if input.tool in changes

freeze_path := ["state", "metadata", "annotations", data.freeze_annotation]
