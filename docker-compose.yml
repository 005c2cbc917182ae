# A trial of the whole system on one machine: see docs/operations.md. The radio, the core network
# and the KME are stand-ins. Every secret is made at the first start, in volumes.
name: phyauth

x-phyauth: &phyauth
  build: { context: ., target: phyauth }
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-script: &script
  build: { context: ., target: tools }
  entrypoint: [sh]

x-checks: &checks
  interval: 5s
  timeout: 6s
  retries: 12

# Every client must spell the replicas alike, to send a device to the same one.
x-replicas: &replicas replica1:7450,replica2:7450

x-after-secrets: &after-secrets
  secrets: { condition: service_completed_successfully }

x-after-replicas: &after-replicas
  replica1: { condition: service_healthy }
  replica2: { condition: service_healthy }

x-admin: &admin
  PHYAUTH_SERVER: *replicas
  PHYAUTH_DATA: /secrets/admin

x-replica: &replica
  <<: *phyauth
  command: [serve, --listen, ":7450", --metrics, ":7454"]
  environment:
    PHYAUTH_DATA: /data
    PHYAUTH_DATABASE: postgres://phyauth@postgres:5432/phyauth?passfile=/secrets/database/pgpass
    PHYAUTH_TLS_CA: /secrets/replica/ca.crt
    PHYAUTH_TLS_CERT: /secrets/replica/replica.crt
    PHYAUTH_TLS_KEY: /secrets/replica/replica.key
  volumes: ["replica:/secrets/replica:ro", "database:/secrets/database:ro", "probe:/secrets/probe:ro"]
  networks: [default, database]
  depends_on:
    <<: *after-secrets
    postgres: { condition: service_healthy }
  stop_grace_period: 30s
  healthcheck:
    <<: *checks
    test: [CMD, phyauth, health, --server, "localhost:7450", --ca, /secrets/probe/ca.crt,
           --cert, /secrets/probe/probe.crt, --key, /secrets/probe/probe.key]

services:
  secrets:
    <<: *script
    command: [/deploy/secrets.sh, /secrets]
    network_mode: none
    volumes:
      - ./deploy:/deploy:ro
      - authorities:/secrets/authorities
      - database:/secrets/database
      - postgres:/secrets/postgres
      - replica:/secrets/replica
      - probe:/secrets/probe
      - admin:/secrets/admin
      - capture:/secrets/capture
      - core:/secrets/core
      - gate:/secrets/gate
      - kme:/secrets/kme
      - saes:/secrets/saes

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: phyauth
      POSTGRES_PASSWORD_FILE: /secrets/postgres/password
    volumes: ["postgres:/secrets/postgres:ro", "postgres-data:/var/lib/postgresql/data"]
    networks: [database]
    depends_on: *after-secrets
    healthcheck:
      <<: *checks
      test: [CMD, pg_isready, --host, localhost, --username, phyauth]

  replica1: *replica
  replica2: *replica

  simulator:
    <<: *phyauth
    command: [simulator, --listen, ":7451"]
    healthcheck:
      <<: *checks
      test: [CMD, phyauth, health, --tcp, "localhost:7451"]

  enrol:
    <<: *script
    command: [/deploy/enrol.sh]
    environment: *admin
    volumes: ["./deploy:/deploy:ro", "admin:/secrets/admin:ro"]
    depends_on: *after-replicas

  capture:
    <<: *phyauth
    command: [capture, "simulator://simulator:7451/wifi-still?seed=1&part=legit&duration=1h", --device, bob]
    environment:
      PHYAUTH_SERVER: *replicas
      PHYAUTH_CA: /secrets/capture/ca.crt
      PHYAUTH_CERT: /secrets/capture/capture.crt
      PHYAUTH_KEY: /secrets/capture/capture.key
    volumes: ["capture:/secrets/capture:ro"]
    depends_on:
      simulator: { condition: service_healthy }
      enrol: { condition: service_completed_successfully }

  # NOT a proof: this bridge's program always succeeds. Give it one that authenticates the device.
  core-stand-in:
    <<: *phyauth
    command: [bridge, command, --, phyauth, version]
    environment:
      PHYAUTH_SERVER: *replicas
      PHYAUTH_CA: /secrets/core/ca.crt
      PHYAUTH_CERT: /secrets/core/core.crt
      PHYAUTH_KEY: /secrets/core/core.key
    volumes: ["core:/secrets/core:ro"]
    depends_on: *after-replicas

  # NOT a quantum key source: it hands out ordinary random keys.
  kme:
    <<: *phyauth
    command: [test-kme, --listen, ":7453", --sae-ca, /secrets/kme/ca.crt,
              --tls-cert, /secrets/kme/kme.crt, --tls-key, /secrets/kme/kme.key]
    volumes: ["kme:/secrets/kme:ro"]
    networks: [keys]
    depends_on: *after-secrets
    healthcheck:
      <<: *checks
      test: [CMD, phyauth, health, --tcp, "localhost:7453"]

  gate:
    <<: *phyauth
    command: [qkd-gate, --listen, ":7452", --sae-ca, /secrets/gate/listener/ca.crt,
              --tls-cert, /secrets/gate/listener/gate.crt, --tls-key, /secrets/gate/listener/gate.key,
              --kme, "https://kme:7453", --identities, /secrets/gate/identities, --wired, sae-alice,
              --metrics, ":7454"]
    environment:
      PHYAUTH_SERVER: *replicas
      PHYAUTH_CA: /secrets/gate/ca.crt
      PHYAUTH_CERT: /secrets/gate/gate.crt
      PHYAUTH_KEY: /secrets/gate/gate.key
    volumes: ["gate:/secrets/gate:ro"]
    networks: [default, keys]
    ports: ["127.0.0.1:7452:7452"]
    depends_on:
      <<: *after-replicas
      kme: { condition: service_healthy }
    healthcheck:
      <<: *checks
      test: [CMD, phyauth, health, --tcp, "localhost:7452"]

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    volumes: ["./deploy/prometheus.yml:/etc/prometheus/prometheus.yml:ro"]
    ports: ["127.0.0.1:9090:9090"]
    healthcheck:
      <<: *checks
      test: [CMD, wget, -q, --spider, "http://localhost:9090/-/ready"]

  # For your own commands: docker compose run --rm admin standing bob
  admin:
    <<: *phyauth
    profiles: [admin]
    restart: "no"
    environment: *admin
    volumes: ["admin:/secrets/admin:ro"]

networks:
  database: { internal: true }
  keys: { internal: true }

volumes:
  authorities:
  database:
  postgres:
  postgres-data:
  replica:
  probe:
  admin:
  capture:
  core:
  gate:
  kme:
  saes:
