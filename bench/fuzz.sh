#!/bin/bash
# Fuzzes each target whose "package:name" matches PATTERN for TIME, JOBS at once, and prints how many inputs it tried.
# A failing input is saved under its package's testdata/fuzz, where go test runs it from then on.
# Usage: fuzz.sh TIME JOBS [PATTERN]
set -euo pipefail
cd "$(dirname "$0")/.."
export duration=$1 work
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

fuzz() {
  local package=${1%:*} name=${1#*:}
  local binary=$work/${package//\//-}-$name
  # go test -fuzz would instrument gVisor too, which takes minutes and guides nothing.
  go test -c -vet=off -gcflags='cordon/...=-d=libfuzzer -dwarf=false' -o "$binary" "./$package" || return 1
  if (cd "$package" && "$binary" -test.run NONE -test.fuzz "^$name\$" -test.fuzztime "$duration" -test.parallel 1 \
    -test.fuzzminimizetime 2s -test.fuzzcachedir "$(go env GOCACHE)/fuzz/cordon/$package") >"$binary.log" 2>&1; then
    echo "ok   $1 $(grep -o 'execs: [0-9]*' "$binary.log" | tail -n 1)"
  else
    echo "FAIL $1"
    grep -v '^fuzz: elapsed' "$binary.log"
    return 1
  fi
}
export -f fuzz

# shellcheck disable=SC2016 # $1 is the inner shell's
grep -rEo --include='*_test.go' '^func Fuzz\w+' cmd internal | sed 's|/[^/]*:func |:|' | grep -E "${3:-.}" | sort |
  xargs -n 1 -P "$2" bash -c 'fuzz "$1"' fuzz
