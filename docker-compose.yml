# `docker compose up` runs everything, on a simulated aisle. For a real farm, see docs/operations.md.
name: flockear

x-confined: &confined
  restart: unless-stopped
  read_only: true
  tmpfs: ["/tmp:exec,mode=1777"]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local} # rotates, unlike the default

x-flockear: &flockear
  <<: *confined
  image: localhost/flockear:0.1.0
  pull_policy: never # `setup` builds it
  stop_grace_period: 30s
  depends_on:
    setup: {condition: service_completed_successfully}
  healthcheck:
    test: [CMD, python, -c, "import os, urllib.request as r; r.urlopen(f'http://127.0.0.1:{os.getenv(\"FLOCKEAR_PORT\")}/healthz')"]
    interval: 15s
    start_period: 60s

x-environment: &environment
  FLOCKEAR_HOST: 0.0.0.0
  FLOCKEAR_FARM: /etc/flockear/farm.yaml
  FLOCKEAR_KAFKA_BROKERS: kafka:9092
  FLOCKEAR_REDIS_URL: redis://redis:6379/0
  FLOCKEAR_CONSOLE_URL: ${CONSOLE_URL:-http://127.0.0.1:8080}
  FLOCKEAR_MODEL: ${COUGH_MODEL:+/etc/flockear/models/${COUGH_MODEL:-}}
  FLOCKEAR_BEHAVIOR_MODEL: ${BEHAVIOR_MODEL:+/etc/flockear/models/${BEHAVIOR_MODEL:-}}

x-farm: &farm
  type: bind
  source: ${FARM:-./helm/flockear/config/demo-farm.yaml}
  target: /etc/flockear/farm.yaml
  read_only: true
  bind: {create_host_path: false}

x-models: &models ${MODELS:-no-models}:/etc/flockear/models:ro

services:
  setup: # builds the image, and makes Grafana's password once
    <<: *confined
    restart: "no"
    image: localhost/flockear:0.1.0
    pull_policy: build
    build: {context: ., dockerfile: deploy/image/Dockerfile}
    entrypoint: [sh, -c, "test -s grafana || python -c 'import secrets; print(secrets.token_hex(12))' > grafana"]
    volumes: ["passwords:/var/lib/flockear"]

  simulator:
    <<: *flockear
    command: [simulate, --live, --hour, dusk, --farm, /etc/flockear/farm.yaml, --host, 0.0.0.0, --port, "9106"]
    healthcheck: {disable: true}
    volumes: [*farm]

  ingest:
    <<: *flockear
    command: [serve, ingest]
    environment: {<<: *environment, FLOCKEAR_PORT: 9101, FLOCKEAR_SPOOL: /var/lib/flockear/spool}
    volumes: [*farm, "spool:/var/lib/flockear"]

  classifier:
    <<: *flockear
    command: [serve, classifier]
    environment: {<<: *environment, FLOCKEAR_PORT: 9102}
    volumes: [*farm, *models]

  localizer:
    <<: *flockear
    command: [serve, localizer]
    environment: {<<: *environment, FLOCKEAR_PORT: 9103}
    volumes: [*farm]

  alerting:
    <<: *flockear
    command: [serve, alerting]
    environment: {<<: *environment, FLOCKEAR_PORT: 9104}
    volumes: [*farm]

  console:
    <<: *flockear
    command: [serve, console]
    environment:
      <<: *environment
      FLOCKEAR_PORT: 9105
      FLOCKEAR_WEB_PORT: 8080
      FLOCKEAR_CONSOLE_DATA: /var/lib/flockear/console
      FLOCKEAR_NOTIFIED_ELSEWHERE: ${NOTIFY_TO:+true}
    env_file: [{path: console.env, required: false, format: raw}] # FLOCKEAR_NOTIFY and its other settings
    ports: ["127.0.0.1:8080:8080"]
    volumes: [*farm, *models, "console:/var/lib/flockear"]

  # Kafka and Redis have no password here, so they publish no port.
  kafka:
    <<: *confined
    image: apache/kafka:4.1.1
    entrypoint: [sh, /etc/flockear/kafka.sh]
    environment: {CLIENT_HOST: kafka, CLIENT_PROTOCOL: PLAINTEXT, CLIENT_PASSWORD: ""}
    mem_limit: 1280m # Java takes half of it
    stop_grace_period: 2m
    volumes: ["./helm/flockear/config:/etc/flockear:ro", "kafka:/var/lib/kafka/data"]

  redis:
    <<: *confined
    image: redis:8.2.2-alpine
    user: redis
    entrypoint: [redis-server, /etc/flockear/redis.conf, --protected-mode, "no"]
    volumes: ["./helm/flockear/config:/etc/flockear:ro", "redis:/data"]

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    env_file: deploy/compose/monitoring.env # changes with the rules, so that an upgrade starts it anew
    command:
      - --config.file=/etc/prometheus/prometheus.yaml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=90d
      - --storage.tsdb.retention.size=16GB
      - --web.listen-address=0.0.0.0:9090
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./deploy/compose/prometheus.yaml:/etc/prometheus/prometheus.yaml:ro
      - ./helm/flockear/files/prometheus-rules.yaml:/etc/prometheus/prometheus-rules.yaml:ro
      - prometheus:/prometheus

  grafana:
    <<: *confined
    image: grafana/grafana:12.2.1
    env_file: deploy/compose/monitoring.env
    depends_on:
      setup: {condition: service_completed_successfully}
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /etc/flockear/passwords/grafana
      GF_SERVER_ROOT_URL: ${GRAFANA_URL:-http://127.0.0.1:3000}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      FLOCKEAR_PROMETHEUS_URL: http://prometheus:9090
      # Grafana does not start on an empty one, and a name in .invalid leads nowhere.
      FLOCKEAR_NOTIFY_TYPE: ${NOTIFY_TYPE:-webhook}
      FLOCKEAR_NOTIFY_TO: ${NOTIFY_TO:-http://notify-is-not-set.invalid}
      FLOCKEAR_NOTIFY_ADDRESSES: nobody@notify-is-not-set.invalid
      FLOCKEAR_HEARTBEAT_URL: ${HEARTBEAT_URL:-http://heartbeat-is-not-set.invalid}
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./helm/flockear/files/grafana:/etc/grafana/provisioning:ro
      - ./helm/flockear/files/dashboards:/etc/flockear/dashboards:ro
      - passwords:/etc/flockear/passwords:ro
      - grafana:/var/lib/grafana

volumes: {console: {}, grafana: {}, kafka: {}, no-models: {}, passwords: {}, prometheus: {}, redis: {}, spool: {}}
