version: "2"

run:
  build-tags: [interop]

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - durationcheck
    - makezero
    - nilnesserr
    - nolintlint
    - reassign
    - rowserrcheck
    - unconvert
    - wastedassign
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
