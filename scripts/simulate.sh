#!/usr/bin/env bash
# Installs what is missing, builds the simulator, runs its workloads on many virtual cores and draws the speed-ups.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname -- "$(readlink -f -- "$0")")/common.sh"

usage() {
  cat <<EOF
usage: $0 [--quick] [--check] [--out DIR]
Runs spdag on up to 256 simulated cores, and writes cores.csv and a figure to DIR, by default results.
  --quick   small sizes, which take a minute or two in all
  --check   instead compares two simulated cores with two real ones, and prints what each thing costs on this machine
The build goes under SPDAG_BUILD_DIR, by default $root/build.
EOF
}

size=()
check=
out=results
while (($# > 0)); do
  case $1 in
    -h | --help) usage && exit ;;
    --quick) size=(--quick) ;;
    --check) check=yes ;;
    --out) out=${2:?--out needs a directory} && shift ;;
    --out=?*) out=${1#--out=} ;;
    *) say "unexpected argument '$1'" && usage >&2 && exit 2 ;;
  esac
  shift
done

install_build_packages libcli11-dev libssl-dev r-base-core r-cran-ggplot2
configure "$builds/simulator" -DSPDAG_BUILD_SIMULATOR=ON -DSPDAG_BUILD_TESTS=OFF -DSPDAG_BUILD_EXAMPLES=OFF \
  -DSPDAG_WITH_MPI=OFF
build "$builds/simulator"
programs=$builds/simulator/simulator

if [[ $check ]]; then
  "$programs/spdag_measure_costs"
  printf '\n%-18s %12s %12s %7s\n' workload 'real us' 'simulated us' error
  for workload in bare_fib two_pieces coarse unlock round_trip sleepy_round_trip; do
    real=$(for _ in {1..9}; do "$programs/spdag_unsimulated" "$workload"; done | cut -d, -f4 | sort -n | sed -n 5p)
    "$programs/spdag_simulate" "$workload" |
      awk -F, -v real="$real" '{ printf "%-18s %12.0f %12.0f %+6.0f%%\n", $2, real / 1e3, $4 / 1e3, 100 * ($4 / real - 1) }'
  done
  exit
fi

trials() {
  local workload cores
  for workload in uts_binomial uts_geometric fib execute_tasks fan_in; do
    for cores in 256 64 16 1; do echo "$workload --cores $cores"; done
  done
  for workload in loop coarse serial unlock 'then' timer cancel small_pool; do
    for cores in 256 16; do echo "$workload --cores $cores"; done
  done
}

mkdir -p -- "$out"
# Virtual time does not depend on what else is running, so the trials may share the real cores.
{
  "$programs/spdag_simulate" --header
  trials | xargs --max-lines=1 --max-procs="$(nproc)" "$programs/spdag_simulate" "${size[@]}" | sort -t, -k2,2 -k3,3n
} | tee -- "$out/cores.csv"
has_program Rscript || die "the figure needs R and ggplot2; with those, run: Rscript $root/R/figures.R $out"
Rscript "$root/R/figures.R" "$out"
