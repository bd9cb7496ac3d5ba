#!/usr/bin/env bash
# gdb unwinds across changes of stack, and spdag-tasks finds each waiting task, in a live program and in its core.
# shellcheck source=tests/hosts/common.sh
source "$(dirname "$0")/common.sh"
needs gdb -nx -batch -return-child-result -ex 'python import gdb.unwinder' -ex run /bin/true

debug() { gdb -nx -batch -ex "source $here/../../gdb/spdag-gdb.py" "$@" 2>&1 || true; }

# Each task, and the backtrace, becomes one line.
check() {
  local joined wanted
  joined=$(tr '\n' ' ' <"$1" | sed 's/Task [0-9]/\n&/g')
  for wanted in \
    '#0 .*stops.*starts_them_all.* main ' \
    '^Task.* waits for the future, event or semaphore at [^#]*never>.*starts_them_all.* in main' \
    '^Task.* waits for the future, event or semaphore at [^#]*never>.*waits_for_the_event' \
    '^Task.* waits for the mutex or semaphore at [^#]*held>.*waits_for_the_mutex' \
    '^Task.* has been woken[^#]*released>.*waits_until_released.*runs_strands' \
    'Suspended tasks: 4 '; do
    grep -Eq "$wanted" <<<"$joined" || fail "nothing matches /$wanted/ in:"$'\n'"$(cat "$1")"
  done
  [[ $(grep -c '^Task.*starts_them_all' <<<"$joined") == 1 ]] || fail "a task shows another's frames:"$'\n'"$(cat "$1")"
}

debug -ex run -ex backtrace -ex spdag-tasks -ex 'generate-core-file core' "$program" >live
check live
debug -ex backtrace -ex spdag-tasks "$program" core >dead
check dead

[[ $(debug -ex spdag-tasks "$program") == *'needs a program that is stopped'* ]] || fail 'no message without a process'
[[ $(debug -ex 'spdag-tasks all' "$program") == *"not 'all'"* ]] || fail 'no message for a bad argument'
