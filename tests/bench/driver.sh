# shellcheck shell=bash
# usage: bash driver.sh SPDAG_BENCH CASE
# shellcheck source=tests/support/expect.sh
source "$(dirname "$0")/../support/expect.sh"

figures=$(realpath "$(dirname "$0")/../../R/figures.R")
tables=${figures%/*}/tables.R
update_pages=${figures%/*}/update_pages.R
rows() { grep -c -- "$1" results/results.csv || true; }

case_workloads() {
  expect 0 'lead' "$program" --quick --rounds 1 --workers 2 --studies rivals,tuned,styles,span,workers,indegree2,snzi,threshold,cutoff,granularity
  local name
  for name in $("$program" --list | sed -n 's/^\([a-z_0-9]*\),.*/\1/p'); do
    (($(rows "\"$name\",.*,\"ok\",") > 0)) || fail "$name did not run"
  done
  (($(rows '"ok"') == $(wc -l <results/results.csv) - 1)) || fail "some runs failed: $output"
}

case_published_trees() {
  expect 0 'uts 10 .*uts_binomial 2 ' "$program" --workloads uts,uts_binomial --runtimes spdag --workers 3 --rounds 1
}

case_simulation() {
  expect 0 'simulated' "$program" --quick --studies stalls
  stalls() { awk -F, -v p="\"$1\"" -v n="$2" '$1 == p && $2 == n { print int(1000 * $7 / $5) }' results/stalls.csv; }
  (($(stalls fetch-add 1) == 0)) || fail 'one processor stalled'
  (($(stalls fetch-add 256) > 200000)) || fail "fetch-and-add does not grow with the processors: $output"
  (($(stalls dynamic 1024) < 10000)) || fail "the dynamic in-counter is contended: $output"
  (($(stalls coin-only 1024) > $(stalls dynamic 1024))) || fail "growth after a steal gains nothing: $output"
  awk -F, '$1 == "\"coin-only\"" && $3 == 1 && $5 == 0 { holds = $8 < $7 / 10 } END { exit !holds }' results/stall_causes.csv ||
    fail 'a tree that grows at every spawn is contended'
}

case_failures() {
  local slow=(--workloads fib --size 70 --studies rivals --workers 1 --rounds 2 --timeout 1)
  expect 0 'timed out' "$program" "${slow[@]}" --runtimes serial
  (($(rows '"timed out",,') == 1)) || fail 'a time-out was not recorded once'
  expect 1 'timed out.*some runs failed' "$program" "${slow[@]}" --runtimes spdag
  (
    ulimit -s 128 -c 0
    expect 0 'crashed' "$program" --workloads uts_binomial --scale paper --runtimes serial --rounds 1
  )
  local quick=(--quick --workloads fib --runtimes spdag --studies rivals --workers 1 --rounds 3)
  expect 0 '' "$program" "${quick[@]}" --slow 0
  (($(rows '"ok"') == 1)) || fail 'a slow run was repeated'
  expect 0 '' "$program" "${quick[@]}" --minutes 0
  (($(rows '"ok"') == 1)) || fail 'a round began with no time left'
  expect 0 '' "$program" "${quick[@]}" --slow 100 --minutes 100
  (($(rows '"ok"') == 3)) || fail 'a round was left out'
  expect 124 '^$' timeout -s INT 2 "$program" --quick --workloads fib --runtimes spdag --rounds 10000
  (($(rows '"ok"') > 0)) || fail 'an interrupted run kept no rows'
}

case_figures() {
  Rscript -e 'library(ggplot2)' >/dev/null 2>&1 || exit 77
  expect 0 '' "$program" --quick --rounds 1 --workers 1,2 --workloads fanin,fib --out 'a 100% folder'
  expect 0 'lead.png speedup.png memory.png styles.png .* parallelism.png .* cutoff.png fanin_workers.png' Rscript "$figures" 'a 100% folder'
  [[ -s 'a 100% folder/fanin_work.png' ]] || fail 'a figure is missing'
  expect 0 'headline serial recursions cut_offs costs behind_serial .* styles incounters claims' Rscript "$tables" 'a 100% folder'
  expect 0 '\| fib \| 12 \| [0-9.]+ \|' cat 'a 100% folder/tables.md'
  printf '%s\n' before '<!-- measured: costs -->' stale '<!-- end -->' between '<!-- measured: mpi -->' stale '<!-- end -->' >page.md
  expect 1 'no table for: mpi' Rscript "$update_pages" 'a 100% folder/tables.md' page.md
  expect 0 '^before.*Nanoseconds for.*between.*Not measured.*end -->$' cat page.md
  [[ $output != *stale* ]] || fail 'a table of earlier results was left'
  expect 1 'timed out' "$program" --studies span --workloads lu,skynet --size 9 --rounds 1 --timeout 1 --out partial
  expect 0 ': parallelism.png scaling_predicted.png$' Rscript "$figures" partial
  expect 0 '' "$program" --quick --rounds 1 --workers 1 --studies rivals --workloads pi --runtimes spdag --out 'a 100% folder'
  expect 0 ': memory.png$' Rscript "$figures" 'a 100% folder'
  [[ ! -e 'a 100% folder/lead.png' ]] || fail 'a figure of earlier results was left'
  expect 0 ': machine recursions$' Rscript "$tables" 'a 100% folder'
  expect 0 '' "$program" --quick --rounds 1 --workers 2 --studies granularity --runtimes serial,spdag --out pools
  expect 0 ': machine granularity$' Rscript "$tables" pools
  expect 0 '\| pool_fib 22 \| 16 \| [0-9.]+ \| [0-9.]+ \|' cat pools/tables.md
}

case_arguments() {
  expect 2 'nonesuch not in' "$program" --workloads nonesuch
  expect 2 'not in range' "$program" --workers 0
  expect 2 'size of nqueens must be from 1 to 16' "$program" --workloads nqueens --size 17
  expect 2 'nothing passes' "$program" --workloads snzi --runtimes spdag
  expect 2 'excludes' "$program" --published --workloads fib
  expect 0 'fib 25 cutoff 40 ' "$program" --quick --studies tuned --workloads fib --runtimes spdag --cutoff 40 --rounds 1
  expect 0 'skynet 6 ' "$program" --scale paper --studies span --workloads skynet,flat_loop,short_loop --rounds 1
  touch file
  expect 2 'file/below' "$program" --quick --out file/below
  expect 0 'fib 1 ' "$program" --size 1 --workloads fib --runtimes spdag --rounds 1
  local small
  for small in 1 2 3; do
    expect 0 '' "$program" --size $small --studies rivals --runtimes spdag --workers 2 --rounds 1 \
      --workloads cholesky,fft,lu,rectmul,strassen,tsp,floorplan,alignment,quicksort,knapsack
  done
}

"case_$2"
