#!/usr/bin/env bash
# shellcheck source=tests/support/expect.sh
source "$(dirname "$0")/../support/expect.sh"

rows=(
  'fork_join .* has length 17\.30018'
  'dag::run .* 50000 numbers in order'
  'finish, async .* 50000 numbers in order'
  'parallel_for .* 17[01][0-9] of 10000 pixels'
  'parallel_for_blocks .* 1229 primes below 10000'
  'parallel_reduce .* 6171 takes the most Collatz steps below 10000: 261'
  'execute_tasks .* 92 ways to place 8 queens'
  'fib\(20\) = 6765 .* 10945 forks'
)
for workers in 1 2 8; do
  expect 0 "^Workers: $workers $(printf '.*%s' "${rows[@]}")" env SPDAG_WORKERS=$workers "$program" --quick
done

expect 2 "unexpected argument 'fast'" "$program" fast
expect 2 "unexpected argument 'now'" "$program" --quick now
