# ksched on PostgreSQL and Redis:
#   POSTGRES_PASSWORD=... docker compose up --build --detach
#   docker compose exec web ksched login-link
# The password goes into a URL, so keep to letters and digits. Put it in a file named .env to type it only once.

x-ksched: &ksched
  build: .
  environment:
    DATABASE_URL: postgres://ksched:${POSTGRES_PASSWORD:?choose a password for PostgreSQL}@postgres:5432/ksched
    REDIS_URL: redis://redis:6379/0
    KSCHED_API_TOKEN: ${KSCHED_API_TOKEN:-}
    KSCHED_PUBLIC_URL: ${KSCHED_PUBLIC_URL:-}
    KSCHED_HEARTBEAT_FILE: /tmp/ksched-heartbeat
  volumes:
    # Holds the secret key that signs sessions and login links.
    - ksched:/data

x-after-prepare: &after-prepare
  restart: unless-stopped
  depends_on:
    prepare:
      condition: service_completed_successfully
    redis:
      condition: service_healthy

x-worker-health: &worker-health
  test: ["CMD-SHELL", "find $$KSCHED_HEARTBEAT_FILE -mmin -1 | grep -q ."]
  interval: 10s

services:
  prepare:
    <<: *ksched
    command: ["python", "manage.py", "prepare"]
    depends_on:
      postgres:
        condition: service_healthy

  web:
    <<: [*ksched, *after-prepare]
    command: ["daphne", "--bind", "0.0.0.0", "--port", "8000", "--verbosity", "0", "kschedweb.asgi:application"]
    ports:
      - "127.0.0.1:8000:8000"
    healthcheck:
      test: ["CMD", "python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 10s

  worker:
    <<: [*ksched, *after-prepare]
    command: ["celery", "--app", "kschedweb.celery", "worker", "--without-gossip", "--without-mingle"]
    healthcheck: *worker-health

  # Searches for fixes, and other long work, apart from the scheduling loops.
  jobs:
    <<: [*ksched, *after-prepare]
    command: ["celery", "--app", "kschedweb.jobs.celery", "worker", "--without-gossip", "--without-mingle"]
    healthcheck: *worker-health

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: ksched
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for PostgreSQL}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "ksched"]
      interval: 2s
      retries: 30

  redis:
    image: redis:7
    restart: unless-stopped
    # Nothing in Redis needs to last.
    command: ["redis-server", "--save", ""]
    healthcheck:
      test: ["CMD", "redis-cli", "ping"]
      interval: 2s
      retries: 30

volumes:
  ksched:
  postgres:
