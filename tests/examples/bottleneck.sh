#!/usr/bin/env bash
# Also tests SPDAG_TRACE, which needs a whole process.
# shellcheck source=tests/support/expect.sh
source "$(dirname "$0")/../support/expect.sh"

expect 0 'before: the widest gap is ([0-9.e-]+).*%  sort.*after: the widest gap is ([0-9.e-]+)' \
  env SPDAG_TRACE=whole.json "$program" .
[[ ${BASH_REMATCH[1]} == "${BASH_REMATCH[2]}" ]] || fail "the fix changed the result: $output"
for file in before.dot after.dot before.json after.json whole.json; do
  grep -q smooth $file || fail "$file lacks a label"
done
[[ $(tail -n 1 whole.json) == ']}' ]] || fail 'the trace of the whole program is cut short'

expect 0 "cannot write the trace to 'missing/trace.json', which SPDAG_TRACE names: No such file.*after" \
  env SPDAG_TRACE=missing/trace.json "$program"
mkfifo pipe
expect 0 "SPDAG_TRACE names: a pipe" env SPDAG_TRACE=pipe "$program"
expect 0 "SPDAG_TRACE names: No space left" env SPDAG_TRACE=/dev/full "$program"
expect 1 "cannot write 'missing/before.dot'" "$program" missing
