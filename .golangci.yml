version: "2"
run:
  allow-serial-runners: true
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - intrange
    - misspell
    - nilerr
    - nolintlint
    - revive
    - rowserrcheck
    - sloglint
    - unconvert
    - unparam
    - usetesting
  settings:
    depguard:
      rules:
        api:
          files: ["${base-path}/api/**"]
          deny:
            - { pkg: github.com/phyauth/phyauth/models, desc: api is the bottom layer }
            - { pkg: github.com/phyauth/phyauth/server, desc: api is the bottom layer }
            - { pkg: github.com/phyauth/phyauth/simulator, desc: api is the bottom layer }
            - { pkg: github.com/phyauth/phyauth/clients, desc: api is the bottom layer }
            - { pkg: github.com/phyauth/phyauth/experiments, desc: api is the bottom layer }
            - { pkg: github.com/phyauth/phyauth/internal, desc: api is the bottom layer }
        models:
          files: ["${base-path}/models/**", "${base-path}/internal/kernel/**", "!$test"]
          deny:
            - { pkg: github.com/phyauth/phyauth/server, desc: models know nothing of their callers }
            - { pkg: github.com/phyauth/phyauth/clients, desc: models know nothing of their callers }
            - { pkg: github.com/phyauth/phyauth/simulator, desc: models must not know how test data is made }
            - { pkg: github.com/phyauth/phyauth/experiments, desc: models know nothing of their callers }
            - { pkg: github.com/phyauth/phyauth/internal/cli, desc: models know nothing of their callers }
            - { pkg: github.com/phyauth/phyauth/internal/casedir, desc: models do no I/O }
        clients:
          files:
            - "${base-path}/clients/**"
            - "${base-path}/cmd/internal/{bridge,capturecmd,console,core,forward,inspect,qkdgate,source}/**"
            - "${base-path}/internal/{cli,dot11,npz}/**"
            - "!$test"
          deny:
            - { pkg: github.com/phyauth/phyauth/models, desc: clients reach models over gRPC }
            - { pkg: github.com/phyauth/phyauth/server, desc: clients reach the server over gRPC }
        server:
          files: ["${base-path}/server/**", "!$test"]
          deny:
            - { pkg: github.com/phyauth/phyauth/clients, desc: the server knows nothing of its clients }
            - { pkg: github.com/phyauth/phyauth/internal/cli, desc: the server knows nothing of its clients }
            - { pkg: github.com/phyauth/phyauth/simulator, desc: the simulator is a process of its own }
        simulator:
          files: ["${base-path}/simulator/**", "${base-path}/cmd/internal/kme/**", "!$test"]
          deny:
            - { pkg: github.com/phyauth/phyauth/server, desc: the simulator is a process of its own }
    misspell:
      ignore-rules: [cancelled]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/phyauth/phyauth]
