#!/usr/bin/env bash
# Builds both targets of the Dockerfile with buildah, and tests them. It reaches
# no registry: the base images are made of this machine's programs. It needs
# Debian or the like, and root or sudo. Arguments go to go test.
set -euo pipefail
cd "$(dirname "$0")/../.."
export PATH=$PATH:/usr/sbin:/sbin

for tool in go make buildah kcat ip unshare; do
	if ! command -v "$tool" >/dev/null; then
		echo "the image tests need $tool" >&2
		exit 1
	fi
done

sudo=()
((EUID == 0)) || sudo=(sudo)
buildah() { "${sudo[@]}" env BUILDAH_ISOLATION=chroot BUILDAH_FORMAT=docker buildah "$@"; }

work=$(mktemp -d)
name=localhost/highwater-test-$$
clean_up() {
	for tag in broker compat build base; do
		buildah rmi --force "$name:$tag" &>/dev/null || true
	done
	rm -rf "$work"
}
trap clean_up EXIT

# Usage: base_image TAG PROGRAM...
# Copies the programs and their libraries into an image with Debian's layout.
base_image() {
	local tag=$1 root=$work/$1 program library
	shift
	mkdir -p "$root"/{etc,usr/{bin,sbin,lib,lib64}}
	chmod -R 0755 "$root"
	install -d -m 1777 "$root/tmp"
	ln -s usr/{bin,sbin,lib,lib64} "$root"
	for program; do
		install "$(PATH=/usr/bin:/bin type -P "$program")" "$root/usr/bin/$program"
	done
	for library in $(ldd "$root"/usr/bin/* | grep -oP '\s\K/\S+' | sort -u); do
		install -D "$library" "$root/usr${library#/usr}"
	done
	printf 'FROM scratch\nCOPY %s /\nENV %s\n' "$tag/" \
		'PATH=/usr/local/go/bin:/usr/bin GOCACHE=/cache/build GOMODCACHE=/cache/mod GOPROXY=off GOTOOLCHAIN=local' >"$work/Dockerfile"
	buildah build --quiet --tag "$name:$tag" "$work"
}

# All of these are in debian:bookworm-slim.
slim=(sh bash basename cat chmod dirname env getopt grep hostname id install ln ls mkdir sed sleep timeout)
base_image base "${slim[@]}"
base_image build "${slim[@]}" make find

go mod download
build() {
	buildah build --quiet --pull-never --build-arg "BUILD_IMAGE=$name:build" --build-arg "COMPAT_IMAGE=$name:base" \
		--volume "$(go env GOROOT):/usr/local/go:ro" --volume "$(go env GOMODCACHE):/cache/mod:ro" \
		--volume "$build_cache:/cache/build" "$@" .
}
build_cache=$(go env GOCACHE)
if ((EUID != 0)); then # Root's files would spoil the user's own cache.
	build_cache=$PWD/.cache/image-build
fi
mkdir -p "$build_cache"
build --tag "$name:broker"
build --tag "$name:compat" --target compat

# The images take fixed ports on every interface, so they get a network of their
# own, which has nothing but loopback.
go test -count=1 -tags packaging -exec "${sudo[*]} unshare --net" "$@" ./test/image -args -images "$name"
