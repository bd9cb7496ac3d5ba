#!/usr/bin/env bash
# A lost wake-up is reported with its seed and the state of each worker, and that seed repeats it.
# shellcheck source=tests/support/expect.sh
source "$(dirname "$0")/../support/expect.sh"

run=("$program" sleepy_round_trip --cores 16 --seed 7)
expect 0 '^simulated,' "${run[@]}"

# Another worker may happen to do the lost one's job, and then the run hangs only when the scheduler ends.
for lost in {20..39}; do
  output=$("${run[@]}" --lose-wake "$lost" 2>&1) || true
  (($(grep -c 'is sleeping' <<<"$output") < 15)) || break
done
first=$output
(($(grep -c 'is sleeping' <<<"$first") >= 15)) || fail "no lost wake-up left every worker asleep: $first"

setarch --addr-no-randomize true || exit 77
expect 3 'seed 7 has every thread blocked' "${run[@]}" --lose-wake "$lost"
[[ $output == "$first" ]] || fail "the seed gave another hang: $output"
