version: "2"
run:
  build-tags: [full]
linters:
  default: standard
  enable: [bodyclose, errorlint, lll, misspell, nilerr, revive, rowserrcheck, unconvert]
  settings:
    lll: {line-length: 120, tab-width: 4}
  exclusions:
    generated: lax
    presets: [std-error-handling]
    rules:
      # A struct tag cannot be broken across lines, and a flag's tag holds its help.
      - {linters: [lll], path: ^pdp/cli/, source: '`.*help:".*"`$'}
formatters:
  enable: [gofmt, goimports, golines]
  settings:
    golines: {max-len: 120, tab-len: 4, reformat-tags: false}
