#!/usr/bin/env bash
# Installs what is missing, and times pipelines, channels, task groups, timers and priorities beside their rivals.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname -- "$(readlink -f -- "$0")")/common.sh"

names=()
for source in "$root"/bench/servers/*.cpp; do names+=("$(basename "$source" .cpp)"); done
for name; do
  [[ -f $root/bench/servers/$name.cpp ]] || die "usage: $0 [NAME...], where the names are: ${names[*]}"
done
(($# > 0)) || set -- "${names[@]}"

install_bench_packages libboost-fiber-dev
directory=$builds/bench-servers
configure "$directory" -DSPDAG_BUILD_BENCH=ON -DSPDAG_BUILD_TESTS=OFF -DSPDAG_WITH_MPI=OFF
build "$directory" --target "${@/#/bench_}"
for name; do
  printf '\n%s\n' "$name"
  "$directory/bench/servers/bench_$name"
done
