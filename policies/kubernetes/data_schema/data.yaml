# What ../data.yaml may hold, as a JSON Schema. It is checked when the policy loads, so the rules need not.
# If you add data for rules of your own, add its key under `properties`.
type: object
required: [agent_role, freeze_annotation, image_prefixes, namespaces]
additionalProperties: false
properties:
  agent_role: &name {type: string, minLength: 1}
  freeze_annotation: *name
  # Without the slash, registry.example.com would also trust registry.example.com.example.net.
  image_prefixes: {type: array, items: {type: string, pattern: '/$'}}
  namespaces:
    type: object
    additionalProperties:
      type: object
      required: [max_replicas, quorum, approvers]
      additionalProperties: false
      properties:
        max_replicas: {type: number, minimum: 0}
        quorum: {type: integer, minimum: 0}
        approvers: {type: array, items: {type: string, pattern: '^(requester|(user|group):\S(.*\S)?)$'}}
      if: {properties: {quorum: {minimum: 1}}}
      then: {properties: {approvers: {minItems: 1}}}
