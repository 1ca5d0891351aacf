#!/usr/bin/env bash
# Installs kafkajs into .cache/node, unless it is there already. It depends on
# nothing, so package.json pins everything.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
cache=$(cd "$here/../../.." && pwd)/.cache/node

# This copy of package.json is written last, so it marks a complete fetch.
cmp -s "$here/package.json" "$cache/installed" && exit 0

rm -rf "$cache"
mkdir -p "$cache"
cp "$here/package.json" "$cache"
npm install --prefix "$cache" --ignore-scripts --no-audit --no-fund --loglevel=error
cp "$here/package.json" "$cache/installed"
