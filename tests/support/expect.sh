# shellcheck shell=bash
# Sourced by the test of a program, whose first argument is the program. Moves to a scratch directory.
set -euo pipefail
export LC_ALL=C
program=$(realpath "$1")
scratch=$(mktemp -d)
trap 'cd /; chmod -R u+rwx "$scratch"; rm -rf "$scratch"' EXIT
cd "$scratch"

fail() {
  printf 'FAILED: %s\n' "$*" >&2
  exit 1
}

# expect STATUS PATTERN COMMAND...: the command exits with STATUS, and what it prints on both streams, which is left in
# $output, matches the extended regular expression.
expect() {
  local wanted=$1 pattern=$2 status=0
  shift 2
  output=$("$@" 2>&1) || status=$?
  [[ $status == "$wanted" ]] || fail "'$*' exited with $status, not $wanted:"$'\n'"$output"
  [[ $output =~ $pattern ]] || fail "'$*' did not print /$pattern/:"$'\n'"$output"
}

expect 0 "[Uu]sage: [^ ]*${program##*/} " "$program" --help
