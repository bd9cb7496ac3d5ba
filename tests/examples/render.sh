#!/usr/bin/env bash
# shellcheck source=tests/examples/permissions.sh
source "$(dirname "$0")/permissions.sh"
# shellcheck source=tests/support/expect.sh
source "$(dirname "$0")/../support/expect.sh"

# At this width a picture takes far longer than the test may, so only a program that stops early passes.
huge=16384

# interrupted_by SIGNAL WORKERS
interrupted_by() {
  # A background job would inherit an ignored SIGINT.
  env --default-signal SPDAG_WORKERS="$2" "$program" out/old.ppm $huge &
  # The handlers are in place before the temporary file is.
  until compgen -G 'out/.unfinished-*' >/dev/null; do kill -0 $! || return; done
  kill -s "$1" $!
  wait $!
}

is_untouched() {
  [[ $(ls -A out) == old.ppm && $(<out/old.ppm) == old ]] || fail "$1 changed the directory:"$'\n'"$(ls -lA out)"
}

umask 022
for workers in 1 2 8; do
  expect 0 "^Wrote '$workers.ppm', 48 by 27 pixels\.$" env SPDAG_WORKERS=$workers "$program" $workers.ppm 48
  cmp 1.ppm $workers.ppm || fail "the picture differs with $workers workers"
done
head -3 1.ppm | cmp - <(printf 'P6\n48 27\n255\n') || fail 'the header is wrong'
[[ $(stat -c '%s %a' 1.ppm) == "$((13 + 48 * 27 * 3)) 644" ]] || fail "the size or mode is wrong: $(ls -l 1.ppm)"
colours=$(tail -c +14 1.ppm | od -An -v -tx1 -w3 | sort -u | wc -l)
((colours > 300)) || fail "the picture has only $colours colours"

chmod 600 2.ppm
ln -s 2.ppm link.ppm
expect 0 '16 by 9' "$program" link.ppm 16
[[ -L link.ppm && $(stat -c '%s %a' 2.ppm) == '444 600' ]] || fail 'the link or the mode was not kept'

mkdir out
echo old >out/old.ppm
for workers in 1 8; do
  expect 130 "^render: interrupted; nothing was written to 'out/old.ppm'$" interrupted_by INT $workers
  is_untouched SIGINT
done
expect 143 interrupted interrupted_by TERM 2
is_untouched SIGTERM
with_small_files() (ulimit -f 1 && "$@")
expect 1 "cannot write 'out/old.ppm': File too large" with_small_files "$program" out/old.ppm 32
is_untouched 'a failed write'

# script(1) gives the program a terminal.
expect 0 '[0-9]+% rendered.*Wrote' script -qec "$(printf '%q' "$program") shown.ppm 16" /dev/null </dev/null

mkdir directory.ppm
expect 1 "cannot write 'directory.ppm': it is not a regular file" "$program" directory.ppm $huge
expect 1 "cannot write 'no/such.ppm': No such file or directory" "$program" no/such.ppm $huge
expect 2 "must end in .ppm, unlike 'picture.png'" "$program" picture.png
for bad in 15 16385 wide ''; do
  expect 2 "WIDTH must be a whole number from 16 to 16384, not '$bad'" "$program" x.ppm "$bad"
done
expect 2 "unexpected argument '9'" "$program" x.ppm 16 9
expect 2 'no file given' "$program"
expect 2 "unknown option '-x'" "$program" -x

chmod 0 1.ppm
chmod 555 out
bind_by_permissions 1.ppm
for path in 1.ppm out/new.ppm; do
  expect 1 "cannot write '$path': Permission denied" "${bound[@]}" "$program" $path $huge
done
