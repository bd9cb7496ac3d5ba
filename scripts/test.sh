#!/usr/bin/env bash
# Installs what is missing, builds the tests and runs them.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname -- "$(readlink -f -- "$0")")/common.sh"

usage() {
  cat <<EOF
usage: $0 [--all] [-DOPTION=VALUE...] [PATTERN]
Builds and runs the tests, or only those whose names match the regular expression PATTERN.
--all optimises the build, and adds MPI, the model checks and the tests of compiler errors. It takes twice as long.
Options go to CMake, which keeps them for later runs.
The build goes under SPDAG_BUILD_DIR, by default $root/build.
EOF
}

all=
options=()
selection=()
for argument; do
  if [[ $argument == -h || $argument == --help ]]; then
    usage
    exit
  elif [[ $argument == --all ]]; then
    all=yes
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

packages=(libgtest-dev graphviz nlohmann-json3-dev zlib1g-dev libicu-dev)
if [[ $all ]]; then
  directory=$builds/test-all
  packages+=(relacy-dev "${mpi_packages[@]}")
else
  directory=$builds/test
  options=(-C "$root/cmake/quick.cmake" "${options[@]}")
fi

install_build_packages "${packages[@]}"
configure "$directory" "${options[@]}"
build "$directory"
exec ctest --test-dir "$directory" --parallel "$(nproc)" --output-on-failure --no-tests=error "${selection[@]}"
