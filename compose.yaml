# Sayso's production size on one machine. Settings come from .env: see docs/deploying.md.

x-sayso: &sayso
  build: .
  init: true
  env_file: .env
  environment:
    DATABASE_URL: postgresql://sayso:${POSTGRES_PASSWORD:?Put it in .env}@postgres/sayso
    REDIS_URL: redis://redis
    SAYSO_DATA_DIR: /data
    SAYSO_MODEL: ${SAYSO_MODEL:?Put it in .env}
  # Shared, so that every process has the same generated keys.
  volumes:
    - data:/data

x-after-migrating: &after-migrating
  restart: unless-stopped
  depends_on:
    migrate:
      condition: service_completed_successfully
    redis:
      condition: service_healthy

services:
  migrate:
    <<: *sayso
    command: [migrate]
    depends_on:
      postgres:
        condition: service_healthy

  web:
    <<: [*sayso, *after-migrating]
    # For a TLS proxy on this machine, and nobody else.
    ports:
      - 127.0.0.1:8000:8000
    # Each open page holds a socket.
    ulimits:
      nofile: 65536
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 15s
      start_period: 30s

  worker:
    <<: [*sayso, *after-migrating]
    command: [worker]
    deploy:
      replicas: 2
    # Longer than SAYSO_DRAIN_SECONDS.
    stop_grace_period: 130s

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: sayso
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Put it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=sayso]
      interval: 5s
      start_period: 30s

  redis:
    image: redis:7
    restart: unless-stopped
    # It holds nothing that must outlive it.
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  data:
  postgres:
