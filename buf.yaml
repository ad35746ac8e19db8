version: v2
modules:
  - path: proto
    excludes: [proto/third_party]
  - path: proto/third_party
    lint:
      ignore: [proto/third_party]
    breaking:
      ignore: [proto/third_party]
lint:
  use: [STANDARD, COMMENTS]
breaking:
  use: [FILE]
  # Stored records are only ever read in binary, where names do not count.
  ignore_only:
    FIELD_SAME_NAME: [proto/assent/ledger]
    FIELD_SAME_JSON_NAME: [proto/assent/ledger]
