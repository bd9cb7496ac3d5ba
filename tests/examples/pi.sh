#!/usr/bin/env bash
# shellcheck source=tests/support/expect.sh
source "$(dirname "$0")/../support/expect.sh"

# The intervals depend on the tolerance alone, so a lost or repeated task would change their number.
expect 0 '^pi = 3\.141592653[0-9]+ from ([0-9]+) intervals' env SPDAG_WORKERS=1 "$program" 1e-10
intervals=${BASH_REMATCH[1]}
for workers in 2 8; do
  expect 0 "^pi = 3\.141592653[0-9]+ from $intervals intervals" env SPDAG_WORKERS=$workers "$program" 1e-10
done
expect 0 '^pi = 3\.141592653589[678]' "$program"
expect 0 '^pi = 3\.1' "$program" 0.1

for bad in 0 -1e-3 1e-15 1 nan inf small 1e-3x ''; do
  expect 2 "TOLERANCE must be a number from 1e-14 to 0.1, not '$bad'" "$program" "$bad"
done
