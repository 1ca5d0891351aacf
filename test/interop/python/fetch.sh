#!/usr/bin/env bash
# Installs the Python clients into the virtual environment .cache/python, unless
# they are there already. Older releases go to its directory old, for PYTHONPATH.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
cache=$(cd "$here/../../.." && pwd)/.cache/python

# The copy of the requirements is written last, so it marks a complete fetch.
cat "$here"/requirements*.txt | cmp -s - "$cache/installed" && exit 0

python3 -m venv --clear "$cache"
install() { "$cache/bin/pip" install --quiet --disable-pip-version-check --no-deps "$@"; }
install --requirement "$here/requirements.txt"
install --requirement "$here/requirements-old.txt" --target "$cache/old"
cat "$here"/requirements*.txt >"$cache/installed"
