#!/usr/bin/env bash
# jars.sh NAME copies the jars that NAME/pom.xml lists into .cache/NAME/lib, unless
# they are there already. Use them with: java -cp '.cache/NAME/lib/*' CLASS
set -euo pipefail
name=${1:?usage: jars.sh NAME}
here=$(cd "$(dirname "$0")" && pwd)
pom=$here/$name/pom.xml
cache=$(cd "$here/../.." && pwd)/.cache/$name

# The copy of the pom is written last, so it marks a complete fetch.
cmp -s "$pom" "$cache/fetched.xml" && exit 0

if ! command -v mvn >/dev/null; then
  echo "fetching the jars of $name needs Maven and Java 17 or later" >&2
  exit 1
fi

# Jars gather beside lib, so a failed fetch leaves it as it was.
mkdir -p "$cache"
staging=$(mktemp -d "$cache/staging.XXXXXX")
trap 'rm -rf "$staging"' EXIT
mvn --batch-mode --quiet --file "$pom" dependency:copy-dependencies \
  -DincludeScope=runtime -DoutputDirectory="$staging/lib"

# slf4j-simple then logs only warnings and errors, unless a -D option says otherwise.
echo org.slf4j.simpleLogger.defaultLogLevel=warn >"$staging/simplelogger.properties"
jar --create --file "$staging/lib/quiet-logging.jar" -C "$staging" simplelogger.properties

if [[ -d $cache/lib ]]; then
  # Tests may be running: each jar arrives by a rename, before any old one goes.
  outdated=$(comm -23 <(ls "$cache/lib") <(ls "$staging/lib"))
  mv -f "$staging"/lib/* "$cache/lib"
  for jar in $outdated; do rm "$cache/lib/$jar"; done
else
  mv "$staging/lib" "$cache/lib"
fi
cp "$pom" "$cache/fetched.xml"
