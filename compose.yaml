# Servers for trying twinseek on one machine: `docker compose up --wait`. They listen on loopback only, and OpenSearch
# asks for no password, so this is not a production set-up.
#
#   postgresql://postgres:twinseek@127.0.0.1:5432/postgres#kb
#   opensearch+http://127.0.0.1:9200/kb

services:
  postgres:
    image: pgvector/pgvector:0.8.1-pg18
    environment:
      POSTGRES_PASSWORD: twinseek
    ports: ["127.0.0.1:5432:5432"]
    volumes: ["postgres:/var/lib/postgresql"]
    shm_size: 1gb # a parallel HNSW build needs more than Docker's 64 MB
    healthcheck:
      test: ["CMD", "pg_isready", "-h", "127.0.0.1", "-U", "postgres"]
      interval: 2s
      retries: 30

  opensearch:
    image: opensearchproject/opensearch:3.5.0
    environment:
      discovery.type: single-node
      DISABLE_INSTALL_DEMO_CONFIG: "true"
      DISABLE_SECURITY_PLUGIN: "true"
      OPENSEARCH_JAVA_OPTS: -Xms1g -Xmx1g
    ports: ["127.0.0.1:9200:9200"]
    volumes: ["opensearch:/usr/share/opensearch/data"]
    healthcheck:
      test: ["CMD", "curl", "-sf", "http://127.0.0.1:9200/_cluster/health?wait_for_status=yellow&timeout=2s"]
      interval: 5s
      retries: 36

volumes:
  postgres:
  opensearch:
