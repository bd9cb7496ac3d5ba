#!/usr/bin/env bash
# Runs fresh random programs for a while, with assertions: on real cores, with delays injected into the engine's
# protocols, and on simulated ones.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname -- "$(readlink -f -- "$0")")/common.sh"

# A batch takes a few seconds at most, so one that takes this many has hung.
patience=60
filter=--gtest_filter=random_batch.gives_its_serial_results_with_random_settings

usage() {
  cat <<EOF
usage: $0 [-DOPTION=VALUE...] [MINUTES]
Checks batches of random programs against their serial results for MINUTES, by default 15, or until one fails or hangs.
Each batch has a fresh seed, which also chooses the number of workers and how long they spin. 0 checks one batch.
On x86-64 each seed is also run on 3, 16 or 256 simulated cores.
Options go to CMake, which keeps them for later runs.
The build goes under SPDAG_BUILD_DIR, by default $root/build.
EOF
}

options=()
minutes=
for argument; do
  if [[ $argument == -h || $argument == --help ]]; then
    usage
    exit
  elif [[ $argument == -D?*=* ]]; then
    options+=("$argument")
  elif [[ $argument =~ ^[0-9]{1,6}$ && -z $minutes ]]; then
    minutes=$((10#$argument))
  else
    say "unexpected argument '$argument'"
    usage >&2
    exit 2
  fi
done
duration=$((${minutes:-15} * 60))

targets=(random_tests)
install_build_packages libgtest-dev nlohmann-json3-dev
if [[ $(uname -m) == x86_64 ]]; then
  install_missing libcli11-dev libssl-dev
  options=(-DSPDAG_BUILD_SIMULATOR=ON "${options[@]}")
fi
configure "$builds/soak" -DCMAKE_BUILD_TYPE=RelWithDebInfo '-DCMAKE_CXX_FLAGS_RELWITHDEBINFO=-O2 -g' \
  -DSPDAG_INJECT_DELAYS=ON -DSPDAG_BUILD_EXAMPLES=OFF "${options[@]}"
executables=("$builds/soak/tests/random_tests")
if grep -q '^SPDAG_BUILD_SIMULATOR:BOOL=ON' "$builds/soak/CMakeCache.txt"; then
  targets+=(simulated_tests)
  executables+=("$builds/soak/tests/simulated/simulated_tests")
fi
build "$builds/soak" --target "${targets[@]}"

# fail WHAT_HAPPENED
fail() {
  printf '%s\n\n' "$output" >&2
  say "seed $seed $1, after $programs programs had passed"
  if [[ $tests == */simulated_tests ]]; then
    say "the seed fixes the schedule, so this repeats it exactly:"
    printf 'SPDAG_SEED=%d %q %s\n' "$seed" "$tests" "$filter" >&2
  else
    say "the seed fixes the programs and the settings but not the schedule, so this repeats it until it fails:"
    printf 'SPDAG_SEED=%d %q %s --gtest_repeat=-1 --gtest_break_on_failure\n' "$seed" "$tests" "$filter" >&2
  fi
  exit 1
}

seed=$((RANDOM * 1024 + RANDOM % 1024))
say "soaking for $duration s, from seed $seed"
programs=0
reported=0
SECONDS=0
while ((programs == 0 || SECONDS < duration)); do
  for tests in "${executables[@]}"; do
    status=0
    output=$(SPDAG_SEED=$seed timeout --foreground --kill-after=5 "$patience" "$tests" "$filter" 2>&1) || status=$?
    ((status != 124)) || fail "hung for $patience s"
    ((status == 0)) || fail "failed with status $status"
    [[ $output =~ programs\ ([1-9][0-9]*) ]] || fail "checked no program"
    programs=$((programs + BASH_REMATCH[1]))
  done
  seed=$((seed + 1))
  if ((SECONDS >= reported + 10)); then
    reported=$SECONDS
    say "$SECONDS of $duration s: $programs programs"
  fi
done
echo "$programs random programs passed in $SECONDS s"
