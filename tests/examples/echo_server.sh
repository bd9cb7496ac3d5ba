#!/usr/bin/env bash
# shellcheck source=tests/support/expect.sh
source "$(dirname "$0")/../support/expect.sh"

for workers in 1 2 8; do
  expect 0 '^20 clients got 200 right answers$' env SPDAG_WORKERS=$workers "$program" 20
done

expect 1 '^echo_server: .*Too many open files' prlimit --nofile=20 "$program" 20

for bad in 0 401 many; do
  expect 2 "CLIENTS must be a whole number from 1 to 400, not '$bad'" "$program" "$bad"
done
