#!/usr/bin/env bash
# Usage: dist.sh VERSION
# Writes an archive for each platform, and their checksums, to dist/. The bytes
# depend only on the source, VERSION and the release of Go. It needs GNU tar.
set -euo pipefail
cd "$(dirname "$0")/.."
version=${1:?usage: dist.sh VERSION}
epoch=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || echo 0)}

# Each of these would change the bytes.
export LC_ALL=C CGO_ENABLED=0 GOAMD64=v1 GOARM64=v8.0 GOFLAGS=-buildvcs=false GOWORK=off
unset GOEXPERIMENT GZIP TAR_OPTIONS

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
rm -rf dist
mkdir dist

for platform in linux/amd64 linux/arm64 darwin/amd64 darwin/arm64; do
	name=highwater-$version-${platform/\//-}
	mkdir -p "$stage/$name/config"
	GOOS=${platform%/*} GOARCH=${platform#*/} go build -trimpath \
		-ldflags "-s -w -X highwater/internal/cli.version=$version" -o "$stage/$name/broker" ./cmd/broker
	cp -R LICENSE README.md docs "$stage/$name"
	cp config/*.properties "$stage/$name/config"
	tar --create --directory "$stage" --format ustar --sort name --mtime "@$epoch" \
		--owner 0 --group 0 --numeric-owner --mode 'u=rwX,go=rX,a-s' "$name" | gzip --no-name >"dist/$name.tar.gz"
done

cd dist
sha256sum -- *.tar.gz | tee SHA256SUMS
