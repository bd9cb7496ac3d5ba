#!/usr/bin/env bash
# shellcheck source=tests/support/expect.sh
source "$(dirname "$0")/../support/expect.sh"

for workers in 1 2 8; do
  expect 0 '^fib\(24\) = 46368$' env SPDAG_WORKERS=$workers "$program" 24
done
expect 0 '^fib\(0\) = 0$' "$program" 0
expect 0 '^fib\(1\) = 1$' "$program" 1

for bad in -1 51 2.5 ten 7x '' 99999999999999999999; do
  expect 2 "N must be a whole number from 0 to 50, not '$bad'" "$program" "$bad"
done
expect 2 "unexpected argument '4'" "$program" 3 4
expect 1 'SPDAG_WORKERS is "many"' env SPDAG_WORKERS=many "$program" 3

to_full_disk() { "$@" >/dev/full; }
expect 1 'cannot write the output' to_full_disk "$program" 3
