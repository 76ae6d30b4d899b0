# Three masters, two workers, Kafka, Spark Connect, MinIO, Prometheus, Grafana and a demo job. See docs/operations.md.
name: gnista

x-gnista: &gnista
  image: gnista:local
  pull_policy: never
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  environment:
    SPARK_CONF_DIR: /run/secrets/gnista
    AWS_EC2_METADATA_DISABLED: "true"
  depends_on:
    secrets: {condition: service_completed_successfully}

x-master: &master
  <<: *gnista
  healthcheck:
    test: [CMD, wget, -q, -Y, "off", -O, /dev/null, "http://127.0.0.1:8080/readyz"]
    interval: 5s
    start_period: 30s

# What needs the masters stops before them, and so can tell them.
x-tenant: &tenant
  <<: *gnista
  depends_on: &masters
    secrets: {condition: service_completed_successfully}
    master1: {condition: service_started}
    master2: {condition: service_started}
    master3: {condition: service_started}

x-worker: &worker
  <<: *tenant
  stop_grace_period: 60s # to drain
  healthcheck:
    test: [CMD, wget, -q, -Y, "off", -O, /dev/null, "http://127.0.0.1:8081/readyz"]
    interval: 5s
    start_period: 30s

services:
  # Makes the secrets that are missing. Each has a volume, which only those who need it mount.
  secrets:
    image: gnista:local
    pull_policy: never
    build: {context: .., dockerfile: deploy/Dockerfile}
    user: "0"
    network_mode: none
    command: [sh, /srv/compose/secrets.sh]
    volumes:
      - ./compose:/srv/compose:ro
      - gnista-secret:/run/secrets/gnista
      - ui-secret:/run/secrets/ui
      - connect-secret:/run/secrets/connect
      - minio-secret:/run/secrets/minio
      - grafana-secret:/run/secrets/grafana

  master1:
    <<: *master
    command: master --host master1 --bind 0.0.0.0 --peers master1:7077,master2:7077,master3:7077 --data-dir /var/lib/gnista/master
    volumes: [master1:/var/lib/gnista, gnista-secret:/run/secrets/gnista:ro, ui-secret:/run/secrets/ui:ro]
    ports: ["127.0.0.1:8080:8080"]
  master2:
    <<: *master
    command: master --host master2 --bind 0.0.0.0 --peers master1:7077,master2:7077,master3:7077 --data-dir /var/lib/gnista/master
    volumes: [master2:/var/lib/gnista, gnista-secret:/run/secrets/gnista:ro, ui-secret:/run/secrets/ui:ro]
    ports: ["127.0.0.1:8082:8080"]
  master3:
    <<: *master
    command: master --host master3 --bind 0.0.0.0 --peers master1:7077,master2:7077,master3:7077 --data-dir /var/lib/gnista/master
    volumes: [master3:/var/lib/gnista, gnista-secret:/run/secrets/gnista:ro, ui-secret:/run/secrets/ui:ro]
    ports: ["127.0.0.1:8083:8080"]

  # Either has room for all that runs here. Port 4040 is the demo's driver, on whichever has it.
  worker1:
    <<: *worker
    command: worker --host worker1 --bind 0.0.0.0 --port 7078 --cores 6 --memory 6g --work-dir /var/lib/gnista/worker
    volumes: [worker1:/var/lib/gnista, gnista-secret:/run/secrets/gnista:ro, ui-secret:/run/secrets/ui:ro]
    ports: ["127.0.0.1:4041:4040"]
  worker2:
    <<: *worker
    command: worker --host worker2 --bind 0.0.0.0 --port 7078 --cores 6 --memory 6g --work-dir /var/lib/gnista/worker
    volumes: [worker2:/var/lib/gnista, gnista-secret:/run/secrets/gnista:ro, ui-secret:/run/secrets/ui:ro]
    ports: ["127.0.0.1:4042:4040"]

  # Submits and exits. Under its fixed id, a second `up` starts no second job.
  demo:
    <<: *gnista
    restart: "no"
    command: >-
      driver submit /srv/compose/demo.sql --id demo --supervise --total-executor-cores 2
      --conf spark.ui.port=4040 --conf gnista.deploy.leaderWait=2m
    volumes: [./compose:/srv/compose:ro, gnista-secret:/run/secrets/gnista:ro, ui-secret:/run/secrets/ui:ro]
    depends_on:
      <<: *masters
      topics: {condition: service_completed_successfully}
      minio: {condition: service_started}

  # Spark Connect, as an application in client mode. It holds executors only while it has work.
  connect:
    <<: *tenant
    command: >-
      driver serve --conf spark.app.name=connect --conf spark.driver.host=connect --conf gnista.deploy.leaderWait=2m
      --conf spark.connect.grpc.binding.address=0.0.0.0 --conf spark.connect.authenticate.token.file=/run/secrets/connect/token
      --conf spark.dynamicAllocation.enabled=true --conf spark.cores.max=2
    volumes: [gnista-secret:/run/secrets/gnista:ro, ui-secret:/run/secrets/ui:ro, connect-secret:/run/secrets/connect:ro]
    ports: ["127.0.0.1:15002:15002", "127.0.0.1:4040:4040"]

  kafka:
    image: apache/kafka:4.1.0
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: [kafka:/var/lib/kafka/data]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:9092"]
      interval: 10s
      timeout: 20s
      start_period: 60s
  topics:
    image: apache/kafka:4.1.0
    command: /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:9092 --create --if-not-exists --topic readings --partitions 2
    depends_on:
      kafka: {condition: service_healthy}

  minio:
    image: quay.io/minio/minio:RELEASE.2025-01-20T14-49-07Z
    restart: unless-stopped
    entrypoint: [sh, -c]
    command: ["mkdir -p /var/lib/minio/lake && exec minio server --quiet --certs-dir /var/lib/minio/.certs /var/lib/minio"] # a folder is a bucket
    environment:
      MINIO_ROOT_USER: gnista
      MINIO_ROOT_PASSWORD_FILE: /run/secrets/minio/password
      MINIO_BROWSER: "off"
      MINIO_UPDATE: "off"
      MINIO_CALLHOME_ENABLE: "off"
    volumes: [minio:/var/lib/minio, minio-secret:/run/secrets/minio:ro]
    ports: ["127.0.0.1:9000:9000"]
    depends_on:
      secrets: {condition: service_completed_successfully}

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    entrypoint: [prometheus]
    command: --config.file=/srv/prometheus/prometheus.yml
    working_dir: /prometheus
    volumes: [./prometheus:/srv/prometheus:ro, prometheus:/prometheus, ui-secret:/run/secrets/ui:ro]
    ports: ["127.0.0.1:9090:9090"]
    depends_on:
      secrets: {condition: service_completed_successfully}

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /run/secrets/grafana/password
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
      - grafana-secret:/run/secrets/grafana:ro
    ports: ["127.0.0.1:3000:3000"]
    depends_on:
      secrets: {condition: service_completed_successfully}

volumes:
  gnista-secret:
  ui-secret:
  connect-secret:
  minio-secret:
  grafana-secret:
  master1:
  master2:
  master3:
  worker1:
  worker2:
  kafka:
  minio:
  prometheus:
  grafana:
