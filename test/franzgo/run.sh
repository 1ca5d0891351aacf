#!/usr/bin/env bash
# Runs franz-go's own integration tests against three nodes, in a network
# namespace that has loopback alone. It needs Linux, unshare and iproute2, and
# root or user namespaces. Arguments are the flags in main_test.go.
set -euo pipefail
cd "$(dirname "$0")/../.."
export PATH=$PATH:/usr/sbin:/sbin

for tool in go ip unshare; do
	if ! command -v "$tool" >/dev/null; then
		echo "franz-go's tests need $tool" >&2
		exit 1
	fi
done

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Nothing can be downloaded inside the namespace. The suite is that of the
# version in go.mod.
package=github.com/twmb/franz-go/pkg/kgo
go test -c -o "$work/kgo.test" "$package"
source=$(go list -f '{{.Dir}}' "$package")
if [[ " $* " == *" -kafka "* ]]; then
	test/interop/jars.sh kafka
fi

isolate="unshare --net"
((EUID == 0)) || isolate+=" --map-root-user"
go test -count=1 -v -timeout 0 -tags franzgo -exec "$isolate" ./test/franzgo \
	-args -suite "$work/kgo.test" -source "$source" "$@"
