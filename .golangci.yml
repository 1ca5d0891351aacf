version: "2"

run:
  timeout: 10m
  build-tags: [abuse, browser, conformance, franzgo, packaging, upgrade]

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert

  exclusions:
    presets:
      - std-error-handling

  settings:
    nolintlint:
      require-explanation: true
      require-specific: true

    # Imports run one way:
    #   node → server → coordinator → replicamanager → fetcher → partition → logstore → record
    #   server → controller → quorum → peer
    # Each rule names a package, and applies to those that must not import it.
    depguard:
      rules:
        node:
          files: ["**/internal/{server,coordinator,replicamanager,fetcher,partition,logstore,record,controller,quorum,peer}/**"]
          deny:
            - pkg: highwater/internal/node
              desc: &upward imports run one way; declare a small interface and let node wire it
        server:
          files: ["**/internal/{coordinator,replicamanager,fetcher,partition,logstore,record,controller,quorum,peer}/**"]
          deny: [{pkg: highwater/internal/server, desc: *upward}]
        coordinator:
          files: ["**/internal/{replicamanager,fetcher,partition,logstore,record}/**"]
          deny: [{pkg: highwater/internal/coordinator, desc: *upward}]
        replicamanager:
          files: ["**/internal/{fetcher,partition,logstore,record}/**"]
          deny: [{pkg: highwater/internal/replicamanager, desc: *upward}]
        fetcher:
          files: ["**/internal/{partition,logstore,record}/**"]
          deny: [{pkg: highwater/internal/fetcher, desc: *upward}]
        partition:
          files: ["**/internal/{logstore,record}/**"]
          deny: [{pkg: highwater/internal/partition, desc: *upward}]
        logstore:
          files: ["**/internal/record/**"]
          deny: [{pkg: highwater/internal/logstore, desc: *upward}]
        controller:
          files: ["**/internal/{quorum,peer}/**"]
          deny: [{pkg: highwater/internal/controller, desc: *upward}]
        quorum:
          files: ["**/internal/peer/**"]
          deny: [{pkg: highwater/internal/quorum, desc: *upward}]
        leaves:
          files: ["${base-path}/config/*.go", "**/internal/{liveconfig,metadata,purgatory,topicconfig,vfs}/**"]
          deny:
            - {pkg: highwater/internal/node, desc: *upward}
            - {pkg: highwater/internal/server, desc: *upward}
            - {pkg: highwater/internal/coordinator, desc: *upward}
            - {pkg: highwater/internal/replicamanager, desc: *upward}
            - {pkg: highwater/internal/fetcher, desc: *upward}
            - {pkg: highwater/internal/partition, desc: *upward}
            - {pkg: highwater/internal/logstore, desc: *upward}
            - {pkg: highwater/internal/record, desc: *upward}
            - {pkg: highwater/internal/controller, desc: *upward}
            - {pkg: highwater/internal/quorum, desc: *upward}
            - {pkg: highwater/internal/peer, desc: *upward}
