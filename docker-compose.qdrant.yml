# Keeps the index in a Qdrant container, in place of PostgreSQL. To use it, add this to .env:
#   COMPOSE_FILE=docker-compose.yml:docker-compose.qdrant.yml

x-agent: &agent
  environment:
    HINTGATE_QDRANT_URL: http://qdrant:6333
    HINTGATE_QDRANT_API_KEY: ${STORES_PASSWORD}
  depends_on:
    qdrant: { condition: service_healthy }

services:
  api: *agent
  worker: *agent

  qdrant:
    image: qdrant/qdrant:v1.16.2
    restart: unless-stopped
    environment:
      QDRANT__SERVICE__API_KEY: ${STORES_PASSWORD}
      QDRANT__TELEMETRY_DISABLED: "true"
    volumes: [qdrant:/qdrant/storage]
    healthcheck: # the image has no HTTP client
      test: [CMD, bash, -c, ": > /dev/tcp/127.0.0.1/6333"]
      interval: 5s
      start_period: 1m

volumes:
  qdrant:
