# What ../data.yaml may hold, as a JSON Schema. It is checked when the policy loads, so the rules need not.
# If you add data for rules of your own, add its key under `properties`.
type: object
required: [agent_role, daily_grants, daily_revocations, roles]
additionalProperties: false
properties:
  agent_role: &name {type: string, minLength: 1}
  daily_grants: &daily
    type: object
    required: [max, approvers]
    additionalProperties: false
    properties:
      max: {type: number, minimum: 0}
      approvers:
        type: array
        minItems: 1
        items: &approver {type: string, pattern: '^(requester|(user|group):\S(.*\S)?)$'}
  daily_revocations: *daily
  roles:
    type: object
    additionalProperties: &role
      type: object
      required: [groups, conflicts, max_days, quorum, approvers]
      additionalProperties: false
      properties:
        groups: &names {type: array, items: *name}
        conflicts: *names
        max_days: {type: number, minimum: 0}
        quorum: {type: integer, minimum: 0}
        approvers: {type: array, items: *approver}
      if: {properties: {quorum: {minimum: 1}}}
      then: {properties: {approvers: {minItems: 1}}}
    # Its approvers also decide on revoking the last admin.
    required: [admin]
    properties:
      admin:
        allOf: [*role, {properties: {quorum: {minimum: 1}}}]
