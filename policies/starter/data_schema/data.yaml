# What ../data.yaml may hold, as a JSON Schema. It is checked when the policy loads, so the rules need not.
# If you add data for rules of your own, add its key under `properties`.
type: object
required: [tools]
additionalProperties: false
properties:
  tools:
    type: object
    additionalProperties:
      type: object
      required: [roles]
      additionalProperties: false
      properties:
        roles: &names {type: array, items: &name {type: string, minLength: 1}}
        review:
          type: object
          additionalProperties: false
          properties:
            above: {type: object, minProperties: 1, additionalProperties: {type: number}}
            approvers:
              type: array
              minItems: 1
              items: {type: string, pattern: '^(requester|(user|group):\S(.*\S)?)$'}
            quorum: {type: integer, minimum: 1}
            review_ttl: &duration {type: string, pattern: '^([0-9]+(\.[0-9]+)?(d|h|m|s|ms))+$'}
            approval_ttl: *duration
        budget:
          type: object
          required: [code, max, window]
          additionalProperties: false
          properties:
            code: *name
            arg: *name
            max: {type: number, minimum: 0}
            window: *duration
            over: {enum: [review, deny]}
        binds: *names
        requires: {type: object}
        editable: {type: object, additionalProperties: {type: array, minItems: 1}}
