# Run `cordon build` first. docs/containers.md shows how to use each service.
name: cordon

x-locked: &locked
  user: "1000:1000"
  read_only: true
  tmpfs: ["/tmp:exec"]
  cap_drop: [ALL]

x-cordon: &cordon
  <<: *locked
  image: cordon:local
  pull_policy: never
  security_opt: [no-new-privileges, seccomp=./seccomp.json]

# Docker's own AppArmor profile and its masks on /proc forbid the mounts that a cell is made of.
x-cells: &cells
  <<: *cordon
  security_opt: [no-new-privileges, seccomp=./seccomp.json, apparmor=unconfined, systempaths=unconfined]

services:
  analysis:
    <<: *cells
    profiles: [analysis]
    command: [setup]
    environment: [CORDON_OSV_URL]
    volumes: [analysis-cache:/data, work:/work]

  # The console answers on loopback alone, so the gateway and the edge share the host's network.
  gateway:
    <<: *cells
    command: [serve, --listen, "127.0.0.1:8700", --admin, "127.0.0.1:8701"]
    network_mode: host
    restart: unless-stopped
    environment: [CORDON_OSV_URL]
    volumes: [gateway-state:/data, work:/work:ro]

  # The edge has a volume of its own, and so never sees the vault.
  edge:
    <<: *cordon
    profiles: [remote]
    command: [edge, --listen, "127.0.0.1:8800", --gateway, "http://127.0.0.1:8700", --url, "${EDGE_URL:-}", --issuer, "${OIDC_ISSUER:-}"]
    network_mode: host
    restart: unless-stopped
    depends_on: [gateway]
    environment: [OIDC_CLIENT_SECRET, CORDON_EDGE_KEY]
    volumes: [edge-state:/data]

  scanner:
    <<: *locked
    profiles: [scanner]
    image: ${TRIVY_IMAGE:-aquasec/trivy:latest}
    security_opt: [no-new-privileges]
    environment: [TRIVY_CACHE_DIR=/tmp/trivy]
    volumes: [work:/work:ro]

  queue:
    <<: *locked
    profiles: [fleet]
    image: ${POSTGRES_IMAGE:-postgres:17}
    user: postgres
    security_opt: [no-new-privileges]
    tmpfs: [/tmp, "/var/run/postgresql:mode=1777"]
    environment: [POSTGRES_DB=cordon, POSTGRES_USER=cordon, "POSTGRES_PASSWORD=${QUEUE_PASSWORD:-}"]
    volumes: [queue:/var/lib/postgresql/data]

  worker:
    <<: *cells
    profiles: [fleet]
    command: [worker, --queue, "postgres://cordon@queue/cordon"]
    restart: unless-stopped
    depends_on: [queue]
    environment: ["PGPASSWORD=${QUEUE_PASSWORD:-}", CORDON_OSV_URL]
    volumes: [analysis-cache:/data, work:/work]

volumes:
  analysis-cache:
  gateway-state:
  edge-state:
  queue:
  work:
