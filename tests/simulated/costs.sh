#!/usr/bin/env bash
# What the protocols do to other cores does not grow with their number. These are counts, so no machine changes them.
# shellcheck source=tests/support/expect.sh
source "$(dirname "$0")/../support/expect.sh"

declare -A position=([fences]=8 [wakes]=9 [transfers]=10 [lines_lost]=11)

# at_most WORKLOAD COUNTER LIMIT: for each of the workload's operations, on 64 cores.
at_most() {
  expect 0 "^simulated,$1," "$program" "$1" --quick --cores 64
  awk -F, -v column="${position[$2]}" -v limit="$3" '{ exit $column > limit * $7 }' <<<"$output" ||
    fail "$1 has more than $3 $2 for each operation: $output"
}

at_most loop fences 2
at_most coarse fences 0.05
at_most serial fences 0
at_most serial lines_lost 0
at_most unlock fences 0.05
at_most unlock wakes 2
at_most small_pool fences 2
at_most cancel transfers 200
