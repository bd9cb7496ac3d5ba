#!/usr/bin/env bash
# shellcheck source=tests/support/expect.sh
source "$(dirname "$0")/../support/expect.sh"

# Sizes on either side of a slice and of a chunk, and one of several chunks.
seq 600000 | tr '0-4' '\000\377\200\r\032' >long
files=(long)
for size in 0 1 32767 32768 32769 1048575 1048576 1048577 2097152; do
  head -c $size long >first_$size
  files+=("first_$size")
done
for workers in 1 2 8; do
  expect 0 "^$(cksum "${files[@]}")\$" env SPDAG_WORKERS=$workers "$program" "${files[@]}"
done

# While the pipe is dry, all that is left of the dag is the vertex that the reading thread holds.
from_slow_pipe() { { head -c 1500000 long && sleep 0.2 && tail -c +1500001 long; } | "$@"; }
for workers in 1 2; do
  expect 0 "^$(cksum <long) -\$" from_slow_pipe env SPDAG_WORKERS=$workers "$program"
done
expect 0 "^$(cksum first_1 - <long)\$" from_slow_pipe "$program" first_1 -

# A directory opens, and fails only on the reading thread.
mkdir directory
expect 1 "'directory': Is a directory.*$(cksum first_1)\$" "$program" directory first_1
expect 1 "'no\?such': No such file or directory.*$(cksum first_1)\$" "$program" $'no\nsuch' first_1
expect 1 "'': No such file or directory" "$program" ''
expect 2 "unknown option '-x'" "$program" first_1 -x
expect 1 'SPDAG_WORKERS is "many"' env SPDAG_WORKERS=many "$program" first_1
