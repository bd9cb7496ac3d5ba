#!/usr/bin/env bash
# shellcheck source=tests/examples/permissions.sh
source "$(dirname "$0")/permissions.sh"
# shellcheck source=tests/support/expect.sh
source "$(dirname "$0")/../support/expect.sh"

# builds LOG COMMAND...: the command succeeds, and the rules that it runs write these words to the log, in this order.
builds() {
  local wanted=$1
  shift
  : >log
  expect 0 '' "$@"
  [[ $(paste -sd ' ' log) =~ ^($wanted)$ ]] || fail "'$*' logged '$(paste -sd ' ' log)', not '$wanted'"
}

# rejects PATTERN TEXT: printf makes of TEXT the rest of a file, from line 3, that is refused with nothing run.
rejects() {
  printf 'first:\n\ttouch ran\n%b' "$2" >bad
  expect 1 "^build_runner: bad:$1" "$program" bad
  [[ ! -e ran ]] || fail "a command ran despite '$2'"
}

cat >diamond <<'END'
# The first target is the default.
top: left \
     right  # A comment: with a colon.
	echo top >>log

left: base base
	echo left >>log
right :base
	# Only a comment.
	echo 'right' \
	  >>log # The shell's comment.
unused:
	echo '#unused' >>log
base:
	echo one >>log

	echo two >>log
END
whole='one two (left right|right left) top'
for workers in 1 2 8; do builds "$whole" env SPDAG_WORKERS=$workers "$program" diamond; done
builds 'one two left' "$program" diamond left base left
builds '#unused' "$program" diamond unused
expect 0 '^\[base\] echo one >>log.\[base\] echo two >>log$' "$program" diamond base
builds "$whole" env --ignore-signal=CHLD "$program" diamond

sed 's/$/\r/' diamond >crlf
tr '\n' '\r' <diamond >cr
printf '\xef\xbb\xbf' | cat - diamond >marked
expand diamond >spaces
head -c -1 diamond >unfinished
for file in crlf cr marked spaces unfinished; do builds "$whole" "$program" $file; done

# Opening a FIFO waits for its other end, so these finish only if they run at the same time.
mkfifo meeting
printf 'both: give take\ngive:\n echo met >meeting\ntake:\n cat meeting >>log\n' >parallel
builds met timeout 60 env SPDAG_WORKERS=2 "$program" parallel

# Both commands run at once, so one is the child of a thread of spdag's. Each holds a FIFO open
# until it dies. A terminal sends Ctrl-C to the whole process group, as this does.
mkfifo alive
for signal in INT TERM; do
  printf 'both: a b\n' >endless
  printf '%s:\n exec >alive; echo up; exec sleep 100\n' a b >>endless
  setsid env --default-signal=INT,TERM SPDAG_WORKERS=2 "$program" endless >/dev/null &
  runner=$!
  exec 3<alive
  for _ in a b; do read -r -t 60 -u 3 || fail 'the commands did not start'; done
  kill -s $signal -- -$runner
  status=0
  read -r -t 60 -u 3 || status=$?
  ((status == 1)) || { kill -s KILL -- -$runner && fail "a command outlived SIG$signal"; }
  exec 3<&-
  wait $runner || true
done
# Some shells clear the mask that they inherit only for the commands that they fork.
printf 'both: a b\na:\n echo >meeting; exec grep SigBlk /proc/self/status >>log\n' >masks
printf 'b:\n read _ <meeting; exec grep SigBlk /proc/self/status >>log\n' >>masks
builds '(SigBlk:.0+ ?){2}' timeout 60 env SPDAG_WORKERS=2 "$program" masks

awk 'BEGIN { for (i = 0; i < 5000; ++i) print i ": " i + 1; print i ":\n echo deep >>log" }' >chain
builds deep "$program" chain

builds '' "$program" --dot diamond right
drawn=$(awk -F '[ ";]+' '/label/ { name[$2] = $4 } /->/ { print name[$2], name[$4] }' <<<"$output")
[[ $drawn == 'base right' && $output != *left* ]] || fail "this is not the graph of right:"$'\n'"$output"

printf 'after: broken\n touch ran\nbroken:\n true\n exit 3\n touch ran\nkilled:\n kill -9 $$\n' >failing
for workers in 1 8; do
  expect 1 "failing:5: 'broken' failed: the command exited with status 3" env SPDAG_WORKERS=$workers "$program" failing
  [[ ! -e ran ]] || fail 'a command ran after the failure'
done
expect 1 "failing:8: 'killed' failed: the command was killed by signal 9" "$program" failing killed

cat >partly <<'END'
all: above last
above: blocked good
	echo above >>log
blocked: bad
	echo blocked >>log
bad:
	true
	exit 3
last: good
	echo last >>log
good:
	echo good >>log
worse:
	exit 4
unwanted: bad
END
skipped='was skipped, since it depends on a target that failed'
for workers in 1 8; do
  : >log
  expect 1 "partly:8: 'bad' failed.*'all' $skipped.*'above' $skipped.*'blocked' $skipped.*targets failed: 'bad'$" \
    env SPDAG_WORKERS=$workers "$program" --keep-going partly
  [[ $(paste -sd ' ' log) == 'good last' ]] || fail "--keep-going logged '$(paste -sd ' ' log)'"
  [[ $output != *worse* && $output != *unwanted* ]] || fail "--keep-going went beyond its targets:"$'\n'"$output"
done
expect 1 "these targets failed: 'bad', 'worse'$" "$program" partly worse bad --keep-going
builds 'good last' "$program" --keep-going partly last

# The target with the most commands ahead of it starts first, wherever it is in the file.
printf 'all: a c d\na:\n echo a >>log\nb:\n echo b >>log\nc: b\n echo c >>log\n true\nd:\n echo d >>log\n' >uneven
builds 'b c a d' env SPDAG_WORKERS=1 "$program" uneven

rejects '3: missing colon' 'second first\n'
rejects '3: a rule needs exactly one target' ': first\n'
rejects '3: a rule needs exactly one target' 'a b: first\n'
rejects "4: 'first' already has a rule, on line 1" '\r\nfirst:\r\n'
rejects "3: 'a' depends on 'b', which has no rule" 'a: first b\n'
rejects "4: a cycle of dependencies: 'b' -> 'c' -> 'b'$" 'a: b\nb: first c\nc: b\n'
rejects "3: a cycle of dependencies: 'a' -> 'a'$" 'a: a'
rejects '3: a NUL byte' '# \0\n'
rejects '3: a no-break space' '\xc2\xa0 echo pasted\n'
rejects '3: an escape character' '\e[31ma\e[0m:\n'
rejects '3: the last line ends in a backslash' '\techo \\\n'
expect 1 ':2: a command before any rule' "$program" <(printf '# Comment\n  echo early\n')
for encoding in UTF-16 UTF-16LE UTF-16BE; do
  iconv -f UTF-8 -t $encoding diamond >wide
  expect 1 'wide:1: a NUL byte, .*UTF-16.*save it as UTF-8' "$program" wide
done
expect 1 '/dev/zero:1: a NUL byte' "$program" /dev/zero
expect 1 '/dev/null: the file has no rules' "$program" /dev/null
expect 1 '\.: Is a directory' "$program" .
expect 1 'missing: No such file or directory' "$program" missing
expect 1 "^build_runner: diamond: there is no rule for 'other'$" "$program" diamond top other
expect 2 'no file given' "$program" --dot
expect 2 "unknown option '-j'" "$program" -j diamond

chmod 0 diamond
bind_by_permissions diamond
expect 1 'diamond: Permission denied' "${bound[@]}" "$program" diamond
