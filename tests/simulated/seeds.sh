#!/usr/bin/env bash
# One seed gives one schedule, and another seed another.
# shellcheck source=tests/support/expect.sh
source "$(dirname "$0")/../support/expect.sh"

setarch --addr-no-randomize true || exit 77

run=("$program" coarse --quick --cores 16)
expect 0 '^simulated,coarse,16,' "${run[@]}" --seed 1
first=$output
expect 0 '' "${run[@]}" --seed 1
[[ $output == "$first" ]] || fail "one seed gave $first and then $output"
expect 0 '' "${run[@]}" --seed 2
[[ $output != "$first" ]] || fail "two seeds both gave $output"

expect 105 'not in range' "$program" coarse --cores 257
