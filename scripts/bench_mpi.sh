#!/usr/bin/env bash
# Installs what is missing, and times UTS and RandomAccess on ranks of this machine.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname -- "$(readlink -f -- "$0")")/common.sh"

if (($# > 0)); then
  echo "usage: $0"
  [[ $1 == -h || $1 == --help ]]
  exit
fi

install_build_packages libcli11-dev "${mpi_packages[@]}"
directory=$builds/bench-mpi
configure "$directory" -DSPDAG_BUILD_BENCH=ON -DSPDAG_BUILD_TESTS=OFF
build "$directory" --target spdag_example_mpi_uts random_access
for _ in 1 2 3 4 5; do
  SPDAG_WORKERS=2 "$root/scripts/ranks.sh" 1 "$directory/examples/mpi_uts" T1L
  SPDAG_WORKERS=1 "$root/scripts/ranks.sh" 2 "$directory/examples/mpi_uts" T1L
done
SPDAG_WORKERS=1 "$root/scripts/ranks.sh" 2 "$directory/bench/random_access"
