# The whole product on one machine. See docs/deployment.md.
name: scenetale

x-scenetale: &scenetale
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  init: true
  restart: unless-stopped
  shm_size: 2gb
  stop_grace_period: 40s
  environment:
    SCENETALE_TOKEN: ${SCENETALE_TOKEN:?choose a token for the page and the API}
    AWS_ACCESS_KEY_ID: ${MINIO_USER:?choose a user name for MinIO}
    AWS_SECRET_ACCESS_KEY: ${MINIO_PASSWORD:?choose a password of 8 characters or more for MinIO}
    AWS_ENDPOINT_URL: http://minio:9000
    AWS_REGION: us-east-1
  depends_on:
    prepare:
      condition: service_completed_successfully

services:
  serve:
    <<: *scenetale
    command: [scenetale, serve, --host, 0.0.0.0, --library, "s3://library/table"]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, wget, --quiet, --output-document=-, "http://127.0.0.1:8000/healthz"]
      start_period: 2m

  ingest:
    <<: *scenetale
    command: [scenetale, ingest, "s3://photos", "s3://library/table", --bootstrap, "kafka:19092"]

  live:
    <<: *scenetale
    command: [scenetale, live, --bootstrap, "kafka:19092"]

  prepare:
    <<: *scenetale
    command: [python, /prepare.py]
    volumes: ["./prepare.py:/prepare.py:ro"]
    restart: "no"
    depends_on: [minio]

  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_LISTENERS: HOST://:9092,INSIDE://:19092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INSIDE://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      timeout: 30s
      start_period: 1m

  minio:
    # conda-forge's build, which is the one that the tests run against.
    build:
      dockerfile_inline: |
        FROM mambaorg/micromamba:2
        RUN micromamba install --yes --name base --channel conda-forge minio-server \
            && mkdir /home/mambauser/data
    command: [minio, server, /home/mambauser/data]
    restart: unless-stopped
    ports: ["127.0.0.1:9000:9000"]
    volumes: ["minio:/home/mambauser/data"]
    environment:
      MINIO_ROOT_USER: ${MINIO_USER}
      MINIO_ROOT_PASSWORD: ${MINIO_PASSWORD}
      MINIO_UPDATE: "off"
      MINIO_BROWSER: "off"
      MINIO_NOTIFY_KAFKA_ENABLE_MEDIA: "on"
      MINIO_NOTIFY_KAFKA_BROKERS_MEDIA: kafka:19092
      MINIO_NOTIFY_KAFKA_TOPIC_MEDIA: scenetale.media
      # Events wait here while Kafka is down.
      MINIO_NOTIFY_KAFKA_QUEUE_DIR_MEDIA: /home/mambauser/data/.events
    depends_on:
      kafka:
        condition: service_healthy

volumes:
  kafka:
  minio:
