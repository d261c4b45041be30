# The App: its web process, a worker and PostgreSQL, on a plain user's podman. See docs/guides/install-the-app.md.
name: budwood

x-budwood: &budwood
  image: ${BUDWOOD_SANDBOX_IMAGE:-budwood}
  pull_policy: never # Build it from this folder. An image of that name in a registry is not ours.
  restart: always
  env_file: .env
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: [no-new-privileges]
  depends_on:
    postgres: {condition: service_healthy}

x-environment: &environment
  BUDWOOD_DATABASE_URL: postgresql://budwood:${POSTGRES_PASSWORD:?set it in .env}@postgres/budwood

services:
  web:
    <<: *budwood
    command: [budwood, serve, --port, "8080", --no-worker]
    environment: *environment
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["home:/data"]
    healthcheck:
      test: [CMD, curl, --fail, --silent, --noproxy, 127.0.0.1, "http://127.0.0.1:8080/healthz"]
      interval: 15s
      timeout: 10s
      start_period: 60s

  worker:
    <<: *budwood
    command: [budwood, worker]
    environment:
      <<: *environment
      CONTAINER_HOST: unix:///run/engine.sock
    # Whoever controls this container has the rights of the socket's owner. Only a plain user has one at this path.
    volumes: ["home:/data", "${ENGINE_SOCKET:-${XDG_RUNTIME_DIR:-/nonexistent}/podman/podman.sock}:/run/engine.sock"]
    group_add: ["0"] # Inside the container, this is that user's group.
    healthcheck:
      # A worker touches this file each time its heartbeat reaches the database.
      test: [CMD-SHELL, "find /data/workers/$$(uname -n).alive -mmin -2 | grep -q ."]
      interval: 15s
      timeout: 10s
      start_period: 60s

  postgres:
    image: docker.io/library/postgres:17
    restart: always
    environment:
      POSTGRES_USER: budwood
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, since the server that makes a new database listens only on its socket, and then restarts.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, budwood]
      interval: 5s
      timeout: 5s
      start_period: 60s

volumes:
  home:
  database:
