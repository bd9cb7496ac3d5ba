#!/usr/bin/env bash
# Installs what is missing, and times programs for oneTBB on it and on spdag::tbb. Fails if their results differ.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname -- "$(readlink -f -- "$0")")/common.sh"

for name; do [[ -f $root/bench/tbb/$name.cpp ]] || die "usage: $0 [standard] [cgal] [thrust]"; done
(($# > 0)) || set -- standard cgal thrust

install_bench_packages libcgal-dev libthrust-dev
directory=$builds/bench-constructs
configure "$directory" -DSPDAG_BUILD_BENCH=ON -DSPDAG_BUILD_TESTS=OFF -DSPDAG_WITH_MPI=OFF
build "$directory" --target "${@/%/_on_spdag}" "${@/%/_on_TBB}"

echo "| Work | Serial, µs | oneTBB | spdag::tbb | oneTBB's time over spdag's |"
echo '|---|--:|--:|--:|--:|'
for name; do
  program=$directory/bench/tbb/${name}_on_
  theirs=$("${program}TBB")
  ours=$("${program}spdag")
  serial=$([[ $name != standard ]] || "${program}TBB" serial)
  paste <(echo "$theirs") <(echo "$ours") <(echo "$serial") | awk -F '\t' '
    function shown(time) { return time == "" ? "" : sprintf(time < 100 ? "%.2f" : "%.0f", time) }
    $3 != $6 { print $1 ": oneTBB gives " $3 ", and spdag " $6; exit 1 }
    { printf "| %s | %s | %s | %s | %.2f |\n", $1, shown($8), shown($2), shown($5), $2 / $5 }'
done
