#!/usr/bin/env bash
# shellcheck source=tests/support/expect.sh
source "$(dirname "$0")/../support/expect.sh"

expect 0 '^order 64, relative residual [0-9.]+e-1[3-9]$' "$program" 1

# Each tile gets its updates in the serial order, so even the rounding is the same on any number of workers.
expect 0 '^order 384, relative residual [0-9.]+e-1[3-9]$' env SPDAG_WORKERS=1 "$program" 6
serial=$output
expect 0 residual env SPDAG_WORKERS=4 "$program" 6
[[ $output == "$serial" ]] || fail "four workers gave '$output', and one gave '$serial'"

"$program" --dot >dag.dot 2>messages || fail "--dot failed: $(<messages)"
[[ $(<messages) == 'order 256, '* ]] || fail "--dot did not check the residual: $(<messages)"
[[ $(head -n 1 dag.dot) == digraph* && $(tail -n 1 dag.dot) == '}' ]] || fail 'the output of --dot is not just a graph'
for kernel in potrf trsm syrk gemm; do
  grep -q $kernel dag.dot || fail "the dag has no $kernel"
done

expect 2 "TILES must be a whole number from 1 to 128, not '0'" "$program" 0
expect 2 "unexpected argument '3'" "$program" --dot 2 3
