# docs/deployment.md has the steps. POSTGRES_PASSWORD and COUNTERSIGN_SECRET come from a .env file beside this one.
name: countersign

services:
  countersign:
    build: ..
    # It reaps the processes that MCP servers on stdio leave behind.
    init: true
    restart: unless-stopped
    environment:
      COUNTERSIGN_STORE: postgres://countersign:${POSTGRES_PASSWORD:?Make one with openssl rand -hex 24}@postgres/countersign
      COUNTERSIGN_SECRET: ${COUNTERSIGN_SECRET:?Make one with openssl rand -hex 32}
    volumes:
      # The folder, since a mounted file keeps its old content when an editor replaces it.
      - ./config:/etc/countersign:ro
    ports:
      # Put a proxy with TLS in front.
      - 127.0.0.1:8787:8787
    # Requests and then running calls each get server.drainMs to finish.
    stop_grace_period: 70s
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: countersign
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Make one with openssl rand -hex 24}
      POSTGRES_DB: countersign
    volumes:
      - ledger:/var/lib/postgresql
    healthcheck:
      # Over TCP, since the server that sets up a new database listens on its socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, countersign]
      interval: 5s
      retries: 20

volumes:
  ledger:
