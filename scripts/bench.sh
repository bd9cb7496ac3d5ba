#!/usr/bin/env bash
# Installs what is missing, builds the benchmarks, runs them and draws the figures.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname -- "$(readlink -f -- "$0")")/common.sh"

usage() {
  cat <<EOF
usage: $0 [--quick] [--out DIR] [OPTION...]
Times spdag and its rivals, prints a summary, and writes results.csv and the figures to DIR, by default results.
  --quick                     small sizes, which take a minute or two in all
  --scale tenfold|paper       larger sizes than the default
  --workers 1,8,64            by default, powers of two up to every core
  --studies A,B  --workloads A,B  --runtimes A,B
                              filters; --list shows the workloads and runtimes
  --rounds N  --seed N  --size N  --timeout SECONDS
Unless a filter is given, it ends with scripts/simulate.sh, for the speed-up on simulated cores.
CXX chooses the compiler. The build goes under SPDAG_BUILD_DIR, by default $root/build.
Taskflow goes under SPDAG_CACHE_DIR, by default $cache.
EOF
}

arguments=("$@")
out=results
is_filtered=
size=()
for ((i = 0; i < ${#arguments[@]}; ++i)); do
  case ${arguments[i]} in
    -h | --help) usage && exit ;;
    --list) out= && break ;;
    --quick) size=(--quick) ;;
    --studies* | --workloads* | --runtimes*) is_filtered=yes ;;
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
"$directory/bench/spdag_bench" "$@" || status=$?
# Status 1 means that some runs failed, and the rest are still worth drawing.
if [[ -n $out && $status -le 1 ]]; then
  if [[ ! $is_filtered && $(uname -m) == x86_64 ]]; then
    "$root/scripts/simulate.sh" "${size[@]}" --out "$out"  # That draws all the figures.
    exit "$status"
  fi
  has_program Rscript || die "the figures need R and ggplot2; with those, run: Rscript $root/R/figures.R $out"
  Rscript "$root/R/figures.R" "$out"
fi
exit "$status"
