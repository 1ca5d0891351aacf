#!/usr/bin/env bash
# Runs each fuzz target whose name matches $2 for the time $1, and goes on after a finding.
set -euo pipefail
cd "$(dirname "$0")/.."

failed=()
while IFS=: read -r file declaration; do
	target=${declaration#func }
	[[ $target =~ ${2:-} ]] || continue
	echo "== $target in $(dirname "$file")"
	# Go would spend up to a minute shrinking each new input.
	go test "./$(dirname "$file")" -run '^$' -fuzz "^$target\$" -fuzztime "$1" -fuzzminimizetime 10x </dev/null || failed+=("$target")
done < <(grep -rEo --include='*_test.go' '^func Fuzz[[:alnum:]_]*' cmd config internal test | sort)

if ((${#failed[@]})); then
	echo "findings in: ${failed[*]}" >&2
	exit 1
fi
