# Three nodes: docker compose -f deploy/compose/cluster.yaml up --wait
#
# Clients on the host connect to localhost:9092, 9192 or 9292, and clients in
# other services to kafka-1:9092, kafka-2:9092 or kafka-3:9092. The status page
# is at http://localhost:9404.
name: highwater-cluster

# No node depends on another: a new cluster needs all three before any is ready.
x-node: &node
  build: ../..
  restart: unless-stopped
  # A clean stop may take 25 s, and Docker's default is 10.
  stop_grace_period: 30s
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-settings: &settings
  KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka-1:9093,2@kafka-2:9093,3@kafka-3:9093
  # A client is sent on to the advertised addresses of the listener that it came
  # in by, so the host and the containers each need their own.
  KAFKA_LISTENERS: INTERNAL://:9092,HOST://:19092,CONTROLLER://:9093
  KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
  KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
  KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
  # Any one node may then fail, and no acknowledged record is lost.
  KAFKA_DEFAULT_REPLICATION_FACTOR: 3
  KAFKA_MIN_INSYNC_REPLICAS: 2

# Ports are published on loopback only, since nothing here asks for a password.
services:
  kafka-1:
    <<: *node
    environment:
      <<: *settings
      KAFKA_NODE_ID: 1
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka-1:9092,HOST://127.0.0.1:9092
    ports:
      - 127.0.0.1:9092:19092
      - 127.0.0.1:9404:9404
    volumes:
      - data-1:/var/lib/kafka/data

  kafka-2:
    <<: *node
    environment:
      <<: *settings
      KAFKA_NODE_ID: 2
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka-2:9092,HOST://127.0.0.1:9192
    ports:
      - 127.0.0.1:9192:19092
      - 127.0.0.1:9405:9404
    volumes:
      - data-2:/var/lib/kafka/data

  kafka-3:
    <<: *node
    environment:
      <<: *settings
      KAFKA_NODE_ID: 3
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka-3:9092,HOST://127.0.0.1:9292
    ports:
      - 127.0.0.1:9292:19092
      - 127.0.0.1:9406:9404
    volumes:
      - data-3:/var/lib/kafka/data

volumes:
  data-1:
  data-2:
  data-3:
