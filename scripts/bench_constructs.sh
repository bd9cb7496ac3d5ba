#!/usr/bin/env bash
# Installs what is missing, and times single constructs, such as pipelines or dataflow, beside their rivals.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname -- "$(readlink -f -- "$0")")/common.sh"

names=()
for source in "$root"/bench/constructs/*.cpp; do names+=("$(basename "$source" .cpp)"); done
for name; do
  [[ -f $root/bench/constructs/$name.cpp ]] || die "usage: $0 [NAME...], where the names are: ${names[*]}"
done
(($# > 0)) || set -- "${names[@]}"

install_bench_packages libboost-fiber-dev
directory=$builds/bench-constructs
configure "$directory" -DSPDAG_BUILD_BENCH=ON -DSPDAG_BUILD_TESTS=OFF -DSPDAG_WITH_MPI=OFF \
  -DCMAKE_PREFIX_PATH="$taskflow_prefix"
build "$directory" --target "${@/#/bench_}"
for name; do
  printf '\n%s\n' "$name"
  "$directory/bench/constructs/bench_$name"
done
