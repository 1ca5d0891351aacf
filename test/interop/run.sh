#!/usr/bin/env bash
# Runs other projects' clients and tools against the broker. It needs jq, kcat,
# a JDK of version 17 or later, Maven, Python 3.11 or later with venv, Node.js,
# npm and PostgreSQL's server. Arguments go to go test.
set -euo pipefail
cd "$(dirname "$0")"
cache=../../.cache

for tool in go jq kcat java javac python3 node npm; do
  if ! command -v "$tool" >/dev/null; then
    echo "the interoperability tests need $tool" >&2
    exit 1
  fi
done

for name in kafka debezium spring mirror; do
  ./jars.sh $name
done
python/fetch.sh
node/fetch.sh
for source in java/*.java; do
  if [[ ! $cache/kafka/driver/Driver.class -nt $source ]]; then
    javac -proc:none -cp "$cache/kafka/lib/*" -d "$cache/kafka/driver" java/*.java
  fi
done
if [[ ! $cache/spring/classes/orders/OrderService.class -nt spring/OrderService.java ]]; then
  javac -proc:none -parameters -cp "$cache/spring/lib/*" -d "$cache/spring/classes" spring/OrderService.java
fi

# go test cannot see the broker or the clients change, so it must not cache.
exec go test -count=1 -timeout 30m "$@" .
