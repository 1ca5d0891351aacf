#!/usr/bin/env bash
# Copies Apache Kafka's broker, tools and clients into .cache/kafka/lib, unless
# they are there already. Use them with: java -cp '.cache/kafka/lib/*' CLASS
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
cache=$(cd "$here/../../.." && pwd)/.cache/kafka

# The copy of the pom is written last, so it marks a complete fetch.
cmp -s "$here/pom.xml" "$cache/pom.xml" && exit 0

if ! command -v mvn >/dev/null; then
  echo "fetching Apache Kafka needs Maven and Java 17 or later" >&2
  exit 1
fi
rm -rf "$cache"
mvn --batch-mode --quiet --file "$here/pom.xml" dependency:copy-dependencies \
  -DincludeScope=runtime -DoutputDirectory="$cache/lib"

# Logs only warnings and errors, unless a -D option says otherwise.
echo org.slf4j.simpleLogger.defaultLogLevel=warn >"$cache/simplelogger.properties"
jar --create --file "$cache/lib/quiet-logging.jar" -C "$cache" simplelogger.properties
cp "$here/pom.xml" "$cache/pom.xml"
