# shellcheck shell=bash
# Sourced by each test here, whose first argument is its program or library. Moves to a scratch directory.
set -euo pipefail
export LC_ALL=C
# shellcheck disable=SC2034 # The tests use these.
here=$(realpath "$(dirname "${BASH_SOURCE[0]}")") program=$(realpath "$1")
scratch=$(mktemp -d)
trap 'cd /; rm -rf "$scratch"' EXIT
cd "$scratch"

fail() {
  printf 'FAILED: %s\n' "$*" >&2
  exit 1
}

# needs COMMAND...: skips the test unless that succeeds.
needs() {
  "$@" >/dev/null 2>&1 && return
  echo "skipped: '$*' fails on this machine"
  exit 77
}
