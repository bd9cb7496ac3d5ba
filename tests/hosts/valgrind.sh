#!/usr/bin/env bash
# Memcheck is silent on a correct program, and still sees a bug in a task.
# shellcheck source=tests/hosts/common.sh
source "$(dirname "$0")/common.sh"
needs valgrind --version

valgrind --leak-check=full --errors-for-leak-kinds=definite --error-exitcode=99 "$program" 2>report ||
  fail "$(cat report)"
! grep -i 'warning' report || fail 'it gave a warning'

valgrind --quiet "$program" with-a-bug 2>report
grep -q 'Invalid read of size 1' report || fail "the bug went unseen: $(cat report)"
