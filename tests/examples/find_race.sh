#!/usr/bin/env bash
# shellcheck source=tests/support/expect.sh
source "$(dirname "$0")/../support/expect.sh"

expect 0 'racy version.*find_race.cpp:[0-9]+.*in parallel_for.*status 66.*fixed version:.200 squares end in 6.exit status 0' \
  "$program"
expect 2 "unexpected argument 'extra'" "$program" extra
