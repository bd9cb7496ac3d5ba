#!/usr/bin/env bash
# Installs what is missing, and measures what spdag::check costs, beside ThreadSanitizer. All run on one worker.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname -- "$(readlink -f -- "$0")")/common.sh"

# shellcheck disable=SC2119
install_bench_packages
directory=$builds/bench-constructs
configure "$directory" -DSPDAG_BUILD_BENCH=ON -DSPDAG_BUILD_TESTS=OFF -DSPDAG_WITH_MPI=OFF
build "$directory" --target workloads_{plain,checked,tsan}

# best WAY WORKLOAD SIZE: the seconds and the KiB of the quickest of three runs.
best() { for _ in 1 2 3; do SPDAG_WORKERS=1 "$directory/bench/workloads_$1" "${@:2}"; done | sort -g | sed -n 1p; }

echo '| Workload | Size | Plain run | Checked: time | Memory | ThreadSanitizer: time | Memory |'
echo '|---|--:|--:|--:|--:|--:|--:|'
while read -r name sizes; do
  for size in $sizes; do
    echo "$name $size $(best plain "$name" "$size") $(best checked "$name" "$size") $(best tsan "$name" "$size")" |
      awk '{ printf "| %s | %d | %.1f ms, %.0f MiB | %.1f× | %.1f× | %.1f× | %.1f× |\n",
             $1, $2, 1000 * $3, $4 / 1024, $5 / $3, $6 / $4, $7 / $3, $8 / $4 }'
  done
done <<'EOF'
matmul_dots 256 552
matmul_rows 256 552
merge_sort 500000 5000000
parallel_sort 500000 5000000
fib_cut_off_20 33 38
fib 24 29
fill 300000 3000000
EOF
