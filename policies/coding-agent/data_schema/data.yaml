# What ../data.yaml may hold, as a JSON Schema. It is checked when the policy loads, so the rules need not.
# If you add data for rules of your own, add its key under `properties`.
type: object
required: [also_readable, also_writable, tools, tooling, harmless_variables, programs, git]
additionalProperties: false
properties:
  also_readable: &folders {type: array, items: {type: string, pattern: "^/"}}
  also_writable: *folders
  tools:
    type: object
    additionalProperties: {enum: [nothing, reads, searches, writes, runs]}
  # Paths are compared in lower case, so a name with a capital would match none.
  tooling: {type: array, items: {type: string, pattern: "^[^A-Z]+$"}}
  harmless_variables: {type: array, items: {type: string, minLength: 1}}
  programs: &commands
    type: object
    additionalProperties:
      type: object
      required: [does]
      additionalProperties: false
      properties:
        does: {enum: [nothing, reads, searches, writes, wraps]}
        options: &pattern {type: string, format: regex}
        operands: *pattern
        starts: {type: array, items: *pattern}
        records: {type: boolean}
  git: *commands
