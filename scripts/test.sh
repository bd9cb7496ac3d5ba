#!/usr/bin/env bash
# Installs what is missing, builds the tests and runs them.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname -- "$(readlink -f -- "$0")")/common.sh"

usage() {
  cat <<EOF
usage: $0 [-DOPTION=VALUE...] [PATTERN]
Builds and runs the tests, or only those whose names match the regular expression PATTERN.
Options go to CMake, which keeps them for later runs.
The build goes under SPDAG_BUILD_DIR, by default $root/build.
EOF
}

options=()
selection=()
for argument; do
  if [[ $argument == -h || $argument == --help ]]; then
    usage
    exit
  elif [[ $argument == -D?*=* ]]; then
    options+=("$argument")
  elif [[ $argument != -* && ${#selection[@]} == 0 ]]; then
    selection=(--tests-regex "$argument")
  else
    say "unexpected argument '$argument'"
    usage >&2
    exit 2
  fi
done

install_build_packages libgtest-dev relacy-dev graphviz nlohmann-json3-dev "${mpi_packages[@]}"
configure "$builds/test" "${options[@]}"
build "$builds/test"
exec ctest --test-dir "$builds/test" --parallel "$(nproc)" --output-on-failure --no-tests=error "${selection[@]}"
