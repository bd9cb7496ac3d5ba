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

# expect_failure PATTERN COMMAND...: for a status that the launcher chooses.
expect_failure() { expect 0 "$1" bash -c '! "$@"' - "${@:2}"; }
expect_failure 'signal 9' "$ranks" 2 "$program" die

# The program aborts if MPI is finalised on a thread that did not start it.
expect 0 'MPI is running.*finalising' "$ranks" 2 "$program" end_elsewhere
expect 0 'MPI is running.MPI is running.finalising' "$ranks" 1 "$program" end_elsewhere_and_go_on
expect 0 'MPI is running.finalising.then MPI is finalised' "$ranks" 1 "$program" start_and_end_elsewhere
expect 0 'MPI is running.*finalising' env SPDAG_WORKERS=1 "$ranks" 2 "$program" funneled_end_elsewhere
expect 0 'MPI is being finalised by another thread' "$ranks" 1 "$program" outlive_the_starter
expect 0 'the second team waits.it has 1 rank.finalising' "$ranks" 1 "$program" race_to_start

cp "$program" other
printf x >>other
expect 1 'ranks 0 and 1 run different executables' "$ranks" 1 "$program" start : -n 1 ./other start

if (($(getconf _NPROCESSORS_ONLN) > 1)); then
  one_core=(taskset -c "$(taskset -cp $$ | sed 's/.*: //; s/[,-].*//')")
  expect 0 'bound to one core' "$ranks" 3 "${one_core[@]}" "$program" start
  (($(grep -c 'bound to one core' <<<"$output") == 1)) || fail "the warning came more than once: $output"
  expect 0 '^finalising.MPI is finalised$' env SPDAG_WORKERS=1 "$ranks" 1 "${one_core[@]}" "$program" start
fi
