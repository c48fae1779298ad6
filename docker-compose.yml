# Put the four secrets in a file called .env first: see docs/docker.md.
name: cropline

x-logging: &logging
  driver: local
  options: {max-size: 20m, max-file: "5"}

# The later file wins. Your own settings and limits go in cropline.env, which need not exist.
x-settings: &settings
  - docker-compose.env
  - {path: cropline.env, required: false}

x-cropline: &cropline
  build: .
  init: true
  restart: unless-stopped
  # Longer than CROPLINE_DRAIN_SECONDS, so that a drain is never cut short.
  stop_grace_period: 35s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: *logging
  env_file: *settings
  depends_on:
    migration: {condition: service_completed_successfully}
    bucket: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-checks: &checks
  interval: 10s
  timeout: 10s
  retries: 6
  start_period: 30s

# A shell for `docker compose run`, with Cropline's settings. `up` does not start it.
x-backup-tool: &backup-tool
  profiles: [backup]
  logging: *logging
  env_file: *settings
  entrypoint: [sh, -euc]
  working_dir: /backup
  volumes: ["${CROPLINE_BACKUP_DIR:-./backup}:/backup"]

services:
  api:
    <<: *cropline
    command: [cropline, api, --host=0.0.0.0, --port=8000, --processes=2]
    ports: ["${CROPLINE_PUBLISH:-127.0.0.1:8000}:8000"]
    healthcheck:
      <<: *checks
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/readyz')"]

  worker:
    <<: *cropline
    command: [cropline, worker]
    healthcheck:
      <<: *checks
      test: [CMD, cropline, worker, --check]

  migration:
    <<: *cropline
    command: [cropline, migrate]
    restart: on-failure
    depends_on:
      postgres: {condition: service_healthy}

  postgres:
    image: postgres:15
    restart: unless-stopped
    logging: *logging
    environment:
      POSTGRES_USER: cropline
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}
    command: [postgres, -N, "300"]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      <<: *checks
      test: [CMD, pg_isready, --host=127.0.0.1, --port=5432, --username=cropline]

  # It keeps nothing on disk: whatever it loses is published again from Postgres.
  redis:
    image: redis:7
    restart: unless-stopped
    logging: *logging
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set REDIS_PASSWORD in .env}
    command: [redis-server, --port, "6379", --save, "", --requirepass, "${REDIS_PASSWORD}"]
    healthcheck:
      <<: *checks
      test: [CMD, redis-cli, -e, -p, "6379", ping]

  # Prepares the volume for two things that SeaweedFS has no setting for.
  s3-setup:
    build: .
    user: "0"
    cap_drop: [ALL]
    cap_add: [DAC_OVERRIDE, FOWNER]
    security_opt: ["no-new-privileges:true"]
    network_mode: none
    logging: *logging
    working_dir: /objects
    volumes: ["objects:/objects"]
    entrypoint: [sh, -euc]
    command:
      - |
        # SeaweedFS acknowledges a write without syncing it. With the attribute S, which new files
        # inherit, the kernel syncs each write. The probe shows whether this file system does so.
        chattr -R +S . || true
        rm -f probe
        touch probe
        if lsattr -l probe | grep -q Synchronous_Updates; then
          echo "Writes to the object store are synchronous."
        else
          echo "WARNING: a power cut can lose stored objects. See docs/docker.md." >&2
        fi
        rm probe
        # The certificate that locks the S3 gateway's gRPC port. No client is given its key.
        if [ ! -s grpc.pem ]; then
          umask 077
          openssl req -x509 -newkey ed25519 -nodes -subj /CN=s3 -days 36500 \
            -keyout - -out - > grpc.new
          mv grpc.new grpc.pem
        fi
        sync --file-system .

  # Only the S3 port asks for credentials, so the rest of SeaweedFS stays on its own loopback.
  # The gateway's gRPC port cannot, as it follows -s3.ip.bind, so it demands a client certificate.
  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    logging: *logging
    environment:
      AWS_ACCESS_KEY_ID: cropline
      AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?set S3_SECRET in .env}
      WEED_GRPC_CA: /data/grpc.pem
      WEED_GRPC_S3_CERT: /data/grpc.pem
      WEED_GRPC_S3_KEY: /data/grpc.pem
    # Without this flag it also keeps log files of up to 1.8 GB each inside the container.
    entrypoint: [weed, -logtostderr=true]
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -master.peers=none
      - -master.telemetry=false
      - -master.volumeSizeLimitMB=1000
      - -volume.max=0
      - -volume.preStopSeconds=0
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port=8333
      - -s3.port.iceberg=0
    volumes: ["objects:/data"]
    healthcheck:
      <<: *checks
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8333/status"]
    depends_on:
      s3-setup: {condition: service_completed_successfully}

  bucket:
    image: chrislusf/seaweedfs:4.18
    network_mode: service:s3
    restart: on-failure
    logging: *logging
    entrypoint: [curl]
    command: [--fail, --silent, --show-error, --request, PUT, --data, made, "http://127.0.0.1:8888/buckets/cropline/made"]
    depends_on:
      s3: {condition: service_healthy}

  database-tools:
    <<: *backup-tool
    image: postgres:15
    depends_on:
      postgres: {condition: service_healthy}

  object-tools:
    <<: *backup-tool
    image: rclone/rclone:1.73
    environment:
      RCLONE_CONFIG: /dev/null
      RCLONE_S3_ENV_AUTH: "true"
      RCLONE_S3_NO_CHECK_BUCKET: "true"
      RCLONE_S3_PROVIDER: Other
    depends_on:
      bucket: {condition: service_completed_successfully}

volumes:
  postgres:
  objects:
