#!/usr/bin/env bash
# perf's call graphs lead from a task to the program's phase and to main.
# shellcheck source=tests/hosts/common.sh
source "$(dirname "$0")/common.sh"
record() { perf record --quiet -o perf.data --no-buildid-cache -e cpu-clock:u -F 500 --call-graph dwarf,32768 "$@"; }
needs record true

record "$program"
# Each sample becomes one line.
perf script -i perf.data --no-inline -F ip,sym | awk 'BEGIN { RS = "" } { gsub("\n", " "); print }' | grep leaf >samples || fail 'no samples'
! grep -Ev 'looping_phase.* main' samples || fail 'those samples do not reach main'
