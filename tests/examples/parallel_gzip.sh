#!/usr/bin/env bash
# shellcheck source=tests/support/expect.sh
source "$(dirname "$0")/../support/expect.sh"

# Sizes on either side of a block, and one of more blocks than one worker has in flight.
yes $'a line \377\r\032' | head -n 500000 | cat -n | tr 0 '\000' >long || true
for size in 0 1 1048575 1048576 1048577; do
  head -c $size long >first_$size
  expect 0 "^Wrote 'first_$size.gz': [0-9]+ bytes from $size\.$" "$program" first_$size
  gunzip <first_$size.gz | cmp - first_$size || fail "$size bytes did not come back"
done
for workers in 1 2 8; do
  expect 0 Wrote env SPDAG_WORKERS=$workers "$program" long $workers.gz
  cmp 1.gz $workers.gz || fail "the output differs with $workers workers"
done
gunzip <1.gz | cmp - long || fail 'the long file did not come back'
(($(stat -c %s 1.gz) < $(stat -c %s long) / 4)) || fail 'the output is hardly smaller'

chmod 600 first_1
expect 0 Wrote "$program" first_1 private.gz
[[ $(stat -c %a private.gz) == 600 ]] || fail 'a private file has a public copy'

mkdir out
leaves_nothing() {
  expect "$@"
  [[ -z $(ls -A out) ]] || fail "'${*:3}' left:"$'\n'"$(ls -lA out)"
}

# This takes no space, and far longer than the test may, so only a program that stops early passes.
truncate -s 1T huge
# signalled SIGNAL WORKERS. A background job would otherwise inherit an ignored SIGINT.
signalled() {
  env --default-signal SPDAG_WORKERS="$2" "$program" huge out/huge.gz &
  until [[ -n $(find out -type f -size +0) ]]; do kill -0 $! || return; done
  kill -s "$1" $!
  wait $!
}
leaves_nothing 130 "^parallel_gzip: interrupted; nothing was written to 'out/huge.gz'$" signalled INT 1
leaves_nothing 143 interrupted signalled TERM 8

with_small_files() { (ulimit -f 4 && "$@"); }
leaves_nothing 1 "cannot write 'out/huge.gz': File too large" with_small_files "$program" huge out/huge.gz
leaves_nothing 1 "cannot compress 'missing': No such file" "$program" missing out/missing.gz
mkfifo fifo
leaves_nothing 1 "'fifo' is not a regular file" "$program" fifo out/fifo.gz
leaves_nothing 1 "'out' is not a regular file" "$program" out out/out.gz
leaves_nothing 1 'SPDAG_WORKERS is "many"' env SPDAG_WORKERS=many "$program" long out/long.gz
expect 1 "cannot write 'no/where.gz': No such file" "$program" long no/where.gz
expect 1 "'first_1.gz' already exists" "$program" first_1
expect 1 "'long' already exists" "$program" long long
expect 2 'no file given' "$program"
expect 2 "unknown option '-9'" "$program" -9 long
expect 2 "unexpected argument 'c'" "$program" a b c
expect 0 '[0-9]+ of 1 MiB.*Wrote' script -qec "$(printf '%q' "$program") first_1048577 shown.gz" /dev/null </dev/null
