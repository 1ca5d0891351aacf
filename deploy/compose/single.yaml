# One node: docker compose -f deploy/compose/single.yaml up --wait
#
# Clients on the host connect to localhost:9092, and clients in other services
# to kafka:9092. The status page is at http://localhost:9404.
name: highwater-single

services:
  kafka:
    build: ../..
    environment:
      # A client is sent on to the advertised address of the listener that it
      # came in by, so the host and the containers each need their own.
      KAFKA_LISTENERS: INTERNAL://:9092,HOST://:19092
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka:9092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,HOST:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
    # On loopback only, since nothing here asks for a password.
    ports:
      - 127.0.0.1:9092:19092
      - 127.0.0.1:9404:9404
    volumes:
      - data:/var/lib/kafka/data
    restart: unless-stopped
    # A clean stop may take 25 s, and Docker's default is 10.
    stop_grace_period: 30s
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

volumes:
  data:
