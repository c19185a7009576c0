# The whole service on one machine. docs/deployment.md has the steps.

name: hintgate

x-hintgate: &hintgate
  build: { context: ., dockerfile: deploy/Dockerfile }
  env_file: [{ path: .env, required: false }] # any other settings
  restart: unless-stopped
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  stop_grace_period: 40s # longer than it drains

x-agent: &agent
  <<: *hintgate
  extra_hosts: ["host.docker.internal:host-gateway"] # for a model server on this machine
  environment:
    HINTGATE_ADMIN_KEY: ${HINTGATE_ADMIN_KEY:?Put the output of `openssl rand -hex 24` in .env}
    HINTGATE_SCORER_SECRET: &secret ${STORES_PASSWORD:?Put the output of `openssl rand -hex 24` in .env}
    HINTGATE_SCORER_URL: http://scorer:8000
    HINTGATE_DATABASE_URL: postgresql://hintgate:${STORES_PASSWORD}@postgres/hintgate
    HINTGATE_REDIS_URL: redis://:${STORES_PASSWORD}@redis:6379
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as x; x.urlopen('http://127.0.0.1:8000/readyz')"]
  depends_on:
    scorer: &healthy { condition: service_healthy }
    postgres: *healthy
    redis: *healthy

services:
  api:
    <<: *agent
    command: [serve, --no-worker, --host, 0.0.0.0, --port, "8000"]
    ports: ["127.0.0.1:8000:8000"]

  worker:
    <<: *agent
    command: [worker, --host, 0.0.0.0, --port, "8000"]

  scorer: # with the image's own health check
    <<: *hintgate
    command: [scorer, --host, 0.0.0.0, --port, "8000"]
    environment:
      HINTGATE_ADMIN_KEY: "" # it has no use for the one in .env
      HINTGATE_SCORER_SECRET: *secret

  postgres:
    # The official postgres:17 with pgvector. Another Debian release would sort a volume's text differently.
    image: pgvector/pgvector:0.8.7-pg17-trixie
    restart: unless-stopped
    command: [postgres, -c, shared_buffers=512MB]
    shm_size: 256mb # a REINDEX of the vectors needs more than Docker's 64 MB
    environment:
      POSTGRES_USER: hintgate
      POSTGRES_PASSWORD: *secret
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck: # over TCP, which its first, temporary server does not offer
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, hintgate]
      interval: 5s
      start_period: 1m

  redis:
    image: redis:8
    restart: unless-stopped
    command: [redis-server, --requirepass, *secret, --maxmemory, 256mb, --maxmemory-policy, allkeys-lru]
    environment:
      REDISCLI_AUTH: *secret
    volumes: [redis:/data]
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s

volumes:
  postgres:
  redis:
