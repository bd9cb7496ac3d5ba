#!/usr/bin/env bash
# Installs what is missing, and times UTS, RandomAccess and an FFT on ranks of this machine.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname -- "$(readlink -f -- "$0")")/common.sh"

usage() {
  cat <<EOF
usage: $0 [--quick] [--out DIR]
  --quick     searches the tree T1 instead of T1L
  --out DIR   also writes the results to DIR/mpi.csv
EOF
}

tree=T1L
out=
while (($# > 0)); do
  case $1 in
    -h | --help) usage && exit ;;
    --quick) tree=T1 ;;
    --out) out=${2:?give a directory after --out} && shift ;;
    *) usage >&2 && exit 1 ;;
  esac
  shift
done

# An earlier run's results must not pass for these if this one fails.
[[ ! $out ]] || rm -f -- "$out/mpi.csv"

install_build_packages libcli11-dev "${mpi_packages[@]}"
directory=$builds/bench-mpi
configure "$directory" -DSPDAG_BUILD_BENCH=ON -DSPDAG_BUILD_TESTS=OFF
build "$directory" --target spdag_example_mpi_uts random_access distributed_fft

log=$directory/bench_mpi.log
{
  for _ in 1 2 3; do
    SPDAG_WORKERS=2 "$root/scripts/ranks.sh" 1 "$directory/examples/mpi_uts" "$tree"
    SPDAG_WORKERS=1 "$root/scripts/ranks.sh" 2 "$directory/examples/mpi_uts" "$tree"
  done
  SPDAG_WORKERS=1 "$root/scripts/ranks.sh" 2 "$directory/bench/random_access"
  SPDAG_WORKERS=1 "$root/scripts/ranks.sh" 2 "$directory/bench/distributed_fft"
} | tee "$log"

[[ $out ]] || exit 0
mkdir -p -- "$out"
{
  echo workload,how,value,unit
  sed -En -e 's/^(T1L?) has .* in ([0-9.]+) s by 1 ranks.*/UTS \1,One rank of two workers,\2,s/p' \
    -e 's/^(T1L?) has .* in ([0-9.]+) s by 2 ranks.*/UTS \1,Two ranks of one worker,\2,s/p' \
    -e 's|^(RandomAccess) .* MPI ([0-9.]+), coarrays ([0-9.]+)$|\1,Plain MPI,\2,GUP/s\n\1,Coarrays,\3,GUP/s|p' \
    -e 's|^(FFT.*) on .*, (.*): plain MPI ([0-9.]+), futures ([0-9.]+)$|\1,Plain MPI,\3,\2\n\1,Futures,\4,\2|p' "$log"
} >"$out/mpi.csv"
