#!/usr/bin/env bash
# Installs what is missing, builds the benchmarks, runs them, and makes the tables and the figures.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname -- "$(readlink -f -- "$0")")/common.sh"

usage() {
  cat <<EOF
usage: $0 [--quick] [--out DIR] [OPTION...]
Times spdag and its rivals, prints a summary, and writes results.csv, tables.md and the figures to DIR, by default
results.
  --update-docs               makes every measured table and figure of docs/reference/performance.md and the README, in about
                              ten minutes after the build, and writes them into those pages
  --quick                     small sizes, which take a minute or two in all
  --scale tenfold|paper       larger sizes than the default
  --workers 1,8,64            by default, powers of two up to every core
  --studies A,B  --workloads A,B  --runtimes A,B
                              filters; --list shows the workloads and runtimes
  --rounds N  --seed N  --size N  --timeout SECONDS
  --cutoff N                  this many levels fork in the tuned study, instead of the workload's own
  --published                 only the runs behind docs/reference/performance.md
  --slow SECONDS              do not repeat a run that takes longer
  --minutes N                 after the first round, begin none that would end later
Unless a filter or --published is given, it ends with scripts/simulate.sh, for the speed-up on simulated cores.
CXX chooses the compiler. The build goes under SPDAG_BUILD_DIR, by default $root/build.
Taskflow goes under SPDAG_CACHE_DIR, by default $cache.
EOF
}

arguments=()
updates_docs=
for each; do
  if [[ $each == --update-docs ]]; then updates_docs=yes; else arguments+=("$each"); fi
done

# by_default OPTION [VALUE]: adds the option unless it was given, since the driver refuses one that comes twice.
by_default() {
  local each
  for each in "${arguments[@]}"; do [[ ${each%%=*} != "$1" ]] || return 0; done
  arguments+=("$@")
}

# The rounds get seven minutes, which leaves three for the simulated stalls, MPI and R.
if [[ $updates_docs ]]; then
  by_default --published
  by_default --rounds 9
  by_default --minutes 7
  by_default --slow 2
  by_default --timeout 20
fi

out=results
is_filtered=
size=()
for ((i = 0; i < ${#arguments[@]}; ++i)); do
  case ${arguments[i]} in
    -h | --help) usage && exit ;;
    --list) out= && break ;;
    --quick) size=(--quick) ;;
    --studies* | --workloads* | --runtimes* | --published) is_filtered=yes ;;
    --out) out=${arguments[i + 1]-} ;;
    --out=*) out=${arguments[i]#--out=} ;;
  esac
done

compiler=${CXX:-c++}
install_bench_packages r-base-core r-cran-ggplot2
if [[ $("$compiler" --version) =~ clang\ version\ ([0-9]+) ]]; then install_missing "libomp-${BASH_REMATCH[1]}-dev"; fi
directory=$builds/bench-${compiler##*/}
configure "$directory" -DSPDAG_BUILD_BENCH=ON -DSPDAG_BUILD_TESTS=OFF -DSPDAG_BUILD_EXAMPLES=OFF \
  -DCMAKE_PREFIX_PATH="$taskflow_prefix"
build "$directory" --target spdag_bench

status=0
"$directory/bench/spdag_bench" "${arguments[@]}" || status=$?
# Status 1 means that some runs failed, and the rest are still worth drawing.
if [[ -n $out && $status -le 1 ]]; then
  has_program Rscript ||
    die "the tables and figures need R and ggplot2; with those, run Rscript on $root/R/tables.R and figures.R with $out"
  # The other tables are worth having even where MPI does not run.
  if [[ $updates_docs ]]; then "$root/scripts/bench_mpi.sh" "${size[@]}" --out "$out" || status=1; fi
  Rscript "$root/R/tables.R" "$out"
  if [[ ! $is_filtered && $(uname -m) == x86_64 ]]; then
    "$root/scripts/simulate.sh" "${size[@]}" --out "$out"  # That draws all the figures.
  else
    Rscript "$root/R/figures.R" "$out"
  fi
  if [[ $updates_docs ]]; then
    Rscript "$root/R/update_pages.R" "$out/tables.md" "$root/README.md" "$root/docs/reference/performance.md" || status=1
    cp "$out/lead.png" "$out/stalls_simulated.png" "$root/docs/images"
  fi
fi
exit "$status"
