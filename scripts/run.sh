#!/usr/bin/env bash
# Installs what is missing, builds an example and runs it in the current directory.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname -- "$(readlink -f -- "$0")")/common.sh"

usage() {
  local examples=("$root"/examples/*.cpp)
  examples=("${examples[@]##*/}")
  cat <<EOF
usage: $0 [EXAMPLE [ARGUMENT...]]
Builds and runs one of: ${examples[*]%.cpp}
The default, tour, times each construct beside serial code. Each example takes --help.
Those whose names begin with mpi_ run on SPDAG_RANKS ranks of this machine, by default 2.
The build goes under SPDAG_BUILD_DIR, by default $root/build.
EOF
}

example=${1-tour}
if [[ $example == -h || $example == --help ]]; then
  usage
  exit
elif [[ $example == */* || ! -f $root/examples/$example.cpp ]]; then
  say "there is no example named '$example'"
  usage >&2
  exit 2
fi

packages=()
launcher=()
if [[ $example == mpi_* ]]; then
  packages=("${mpi_packages[@]}")
  [[ ${2-} == -h || ${2-} == --help ]] || launcher=("$root/scripts/ranks.sh" "${SPDAG_RANKS:-2}")
elif [[ $example == parallel_gzip || $example == checksum ]]; then
  packages=(zlib1g-dev)
elif [[ $example == word_count ]]; then
  packages=(libicu-dev)
fi
install_build_packages "${packages[@]}"
configure "$builds/run" -DSPDAG_BUILD_TESTS=OFF
wanted=$(sed -n "s/^$example //p" "$builds/run/examples/left_out.txt")
if [[ $wanted ]]; then
  list_requirements
  die "cannot build $example, for want of $wanted"
fi
build "$builds/run" --target "spdag_example_$example"
exec "${launcher[@]}" "$builds/run/examples/$example" "${@:2}"
