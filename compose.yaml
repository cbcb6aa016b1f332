# The service beside the official Neo4j image. See docs/container.md.
services:
  memory:
    build: .
    environment:
      NEO4J_URI: bolt://neo4j:7687
      NEO4J_PASSWORD: ${NEO4J_PASSWORD:?Set NEO4J_PASSWORD to 8 or more characters}
      MEMORY_ADMIN_KEY: ${MEMORY_ADMIN_KEY:-}
      MEMORY_PUBLIC_URL: ${MEMORY_PUBLIC_URL:-}
      MEMORY_ALLOWED_HOSTS: ${MEMORY_ALLOWED_HOSTS:-}
    ports:
      - 127.0.0.1:8000:8000
    volumes:
      - memory:/data
    depends_on:
      neo4j:
        condition: service_healthy
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 60s
    restart: unless-stopped

  neo4j:
    image: neo4j:5.26-community
    environment:
      NEO4J_AUTH: neo4j/${NEO4J_PASSWORD:?Set NEO4J_PASSWORD to 8 or more characters}
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_client_allow__telemetry: "false"
      NEO4J_db_transaction_timeout: 120s
      NEO4J_db_lock_acquisition_timeout: 10s
      NEO4J_db_tx__log_rotation_retention__policy: keep_none
      NEO4J_server_memory_heap_max__size: 1g
      NEO4J_server_memory_pagecache_size: 1g
    volumes:
      - neo4j:/data
    healthcheck:
      test: ["CMD", "wget", "--quiet", "--spider", "http://127.0.0.1:7474"]
      interval: 5s
      start_period: 120s
    stop_grace_period: 60s
    restart: unless-stopped

volumes:
  memory:
  neo4j:
