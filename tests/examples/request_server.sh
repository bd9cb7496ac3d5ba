#!/usr/bin/env bash
# shellcheck source=tests/support/expect.sh
source "$(dirname "$0")/../support/expect.sh"

# Two of these requests never end by themselves. A very slow machine may time more out.
for workers in 1 2 8; do
  expect 0 '^([0-9]+) answered, ([0-9]+) timed out.* 50% within [0-9.]+ ms.* 99% within [0-9.]+ ms' \
    env SPDAG_WORKERS=$workers "$program" 200
  ((BASH_REMATCH[1] + BASH_REMATCH[2] == 200 && BASH_REMATCH[2] >= 2)) || exit 1
done

for bad in 0 -1 1.5 many; do
  expect 2 "REQUESTS must be a whole number from 1 to 1000000, not '$bad'" "$program" "$bad"
done
