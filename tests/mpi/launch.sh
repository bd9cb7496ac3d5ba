# shellcheck shell=bash
ranks=$(realpath "$(dirname "$0")/../../scripts/ranks.sh")
# shellcheck source=tests/support/expect.sh
source "$(dirname "$0")/../support/expect.sh"
unset SPDAG_WORKERS

expect 0 'MPI is finalised' "$ranks" 2 "$program" start
expect 0 'MPI is running' "$ranks" 2 "$program" adopt
expect 0 'MPI is finalised' "$ranks" 2 "$program" finalise_first
expect 1 'cannot start again' "$ranks" 1 "$program" restart
expect 1 'MPI_THREAD_SERIALIZED' env SPDAG_WORKERS=2 "$ranks" 1 "$program" single
expect 1 'rank 1 failed: an exception destroyed its team' "$ranks" 2 "$program" unwind
expect 137 'signal 9' "$ranks" 2 "$program" die

cp "$program" other
printf x >>other
expect 1 'ranks 0 and 1 run different executables' "$ranks" 1 "$program" start : -n 1 ./other start

if (($(getconf _NPROCESSORS_ONLN) > 1)); then
  one_core=(taskset -c "$(taskset -cp $$ | sed 's/.*: //; s/[,-].*//')")
  expect 0 'bound to one core' "$ranks" 3 "${one_core[@]}" "$program" start
  (($(grep -c 'bound to one core' <<<"$output") == 1)) || fail "the warning came more than once: $output"
  expect 0 '^MPI is finalised$' env SPDAG_WORKERS=1 "$ranks" 1 "${one_core[@]}" "$program" start
fi
