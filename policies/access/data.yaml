# Who may be given which role, and who decides. The call's resource is the person's id. A setting that is
# misspelt or missing keeps the policy from loading: data_schema/data.yaml says what each may be.
#
# The actor's role that lets an agent use these tools.
agent_role: access-agent

# How many grants and revocations one agent may make in 24 hours. Past it, each also needs these approvers.
daily_grants: {max: 20, approvers: ["group:security"]}
daily_revocations: {max: 20, approvers: ["group:security"]}

# A role that is not here cannot be granted. Each needs all five settings:
#
#   groups      The person must be in one of these.
#   conflicts   The person must be in none of these.
#   max_days    The longest grant.
#   quorum      How many distinct people must approve. With 0, nobody is asked.
#   approvers   "group:NAME" or "user:ID".
roles:
  viewer:
    groups: [staff, contractors]
    conflicts: []
    max_days: 365
    quorum: 0
    approvers: []

  developer:
    groups: [engineering]
    conflicts: []
    max_days: 90
    quorum: 1
    approvers: ["group:engineering-leads"]

  payment_approver:
    groups: [finance]
    conflicts: [payment-creators]
    max_days: 90
    quorum: 1
    approvers: ["group:finance-leads"]

  admin:
    groups: [engineering]
    conflicts: [contractors]
    max_days: 7
    quorum: 2
    approvers: ["group:security"]

# JSON Schemas for each tool's args and state, checked before any rule.
schemas:
  list_grants:
    args:
      type: object
      additionalProperties: false

  grant_role:
    args:
      type: object
      required: [role, days, reason]
      additionalProperties: false
      properties:
        role: &role {type: string, minLength: 1, maxLength: 200}
        days: {type: integer, minimum: 1}
        reason: &reason {type: string, minLength: 1, maxLength: 2000}
    state:
      type: object
      required: [employment, groups]
      properties:
        employment: {enum: [active, leave, notice, ended]}
        groups: {type: array, items: {type: string}}

  revoke_role:
    args:
      type: object
      required: [role]
      additionalProperties: false
      properties:
        role: *role
        reason: *reason
    state:
      type: object
      required: [holders]
      properties:
        # How many people have the role now, this person included.
        holders: {type: integer, minimum: 0}
