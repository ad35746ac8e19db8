# What an agent may change in a cluster, and who decides. The call's state is the live object, as
# `kubectl get --output json` prints it, and its state_version is metadata.resourceVersion. A setting that
# is misspelt or missing keeps the policy from loading: data_schema/data.yaml says what each may be.
#
# The actor's role that lets an agent use these tools.
agent_role: cluster-operator

# An object with this annotation cannot be changed, whatever the annotation says.
freeze_annotation: example.com/change-freeze

# An image must start with one of these. End each with a slash.
image_prefixes: [registry.example.com/]

# A namespace that is not here cannot be read or changed. Each needs all three settings:
#
#   max_replicas   The most that a deployment may be scaled to.
#   quorum         How many distinct people must approve a change. With 0, nobody is asked.
#   approvers      "group:NAME" or "user:ID".
namespaces:
  staging:
    max_replicas: 5
    quorum: 0
    approvers: []

  production:
    max_replicas: 50
    quorum: 1
    approvers: ["group:sre"]

# JSON Schemas for each tool's args and state, checked before any rule.
schemas:
  get_deployment:
    args:
      type: object
      required: [namespace, name]
      additionalProperties: false
      properties: &target
        namespace: &name {type: string, pattern: "^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$", maxLength: 253}
        name: *name

  scale_deployment:
    args:
      type: object
      required: [namespace, name, replicas]
      additionalProperties: false
      properties:
        <<: *target
        replicas: {type: integer, minimum: 0}
    state: &deployment
      type: object
      required: [kind, metadata, spec]
      properties:
        kind: {const: Deployment}
        metadata: &metadata
          type: object
          required: [namespace, name, uid]
          properties:
            <<: *target
            uid: {type: string, minLength: 1}
            annotations: &texts {type: object, additionalProperties: {type: string}}
        spec: {type: object}

  set_image:
    args:
      type: object
      required: [namespace, name, container, image]
      additionalProperties: false
      properties:
        <<: *target
        container: *name
        # A tag can move after the review. A digest cannot.
        image: {type: string, pattern: "^[-._/:a-zA-Z0-9]+@sha256:[0-9a-f]{64}$", maxLength: 1000}
    state: *deployment

  update_configmap:
    args:
      type: object
      required: [namespace, name, data]
      additionalProperties: false
      properties:
        <<: *target
        data: *texts
    state:
      type: object
      required: [kind, metadata]
      properties:
        kind: {const: ConfigMap}
        metadata: *metadata
        data: *texts
