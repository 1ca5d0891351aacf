#!/usr/bin/env bash
# Usage: lay-out.sh DIR
# Arranges the files of both images in DIR/broker, and what compat adds in
# DIR/compat. The Dockerfile runs it as root, after building bin/broker.
set -euo pipefail
umask 022
source=$(cd "$(dirname "$0")/.." && pwd)
scripts=$source/packaging/compat

# Group 0 may write too: OpenShift runs an arbitrary uid in it, and Bitnami 1001.
writable() { install -o 1000 -g 0 -m 0775 "$@"; }

mkdir -p "$1/broker" "$1/compat"
cd "$1/broker"
install -D "$source/bin/broker" usr/local/bin/broker
install -D -m 0644 "$source/LICENSE" usr/share/doc/highwater/LICENSE
install -d -m 1777 tmp
# A new named volume takes its owner from the directory that it covers.
writable -d var/lib/kafka{,/data} bitnami{,/kafka{,/data}} tmp/{kafka-logs,kraft-combined-logs} etc/kafka{,/secrets}

cd ../compat
# Testcontainers edits Confluent's scripts in place.
writable -d etc/kafka etc/confluent/docker
writable "$scripts"/{bash-config,configure,ensure,launch,run} etc/confluent/docker
writable -m 0664 /dev/null etc/kafka/kafka.properties
install -D -t usr/local/bin "$scripts"/{nc,zookeeper-server-start}
install -D -t usr/local/libexec "$scripts"/{health,kafka-tool}

link() { mkdir -p "$(dirname "$2")" && ln -s "$1" "$2"; }
link /etc/confluent/docker/run etc/kafka/docker/run
link /opt/kafka/bin opt/bitnami/kafka/bin
for tool in kafka-{topics,broker-api-versions,cluster,storage}; do
	link /usr/local/libexec/kafka-tool "usr/bin/$tool"
	link /usr/local/libexec/kafka-tool "opt/kafka/bin/$tool.sh"
done
link /etc/confluent/docker/launch usr/bin/kafka-server-start
link /etc/confluent/docker/launch opt/kafka/bin/kafka-server-start.sh
