#!/usr/bin/env bash
# Measures what a fork costs with the static library, with the shared one, and inside a plugin.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname -- "$(readlink -f -- "$0")")/common.sh"

if (($# != 1)) || [[ ! -e $1/libspdag.a || ! -e $1/libspdag.so ]]; then
  die "usage: $0 LIBDIR, where LIBDIR holds both libraries of a default install"
fi
install_missing pkg-config valgrind
export PKG_CONFIG_PATH=$1/pkgconfig
read -ra cflags < <(pkg-config --cflags spdag)
read -ra libs < <(pkg-config --libs spdag)
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

# The alignment keeps the linker's placing of the code from counting as a difference.
compile() { "${CXX:-c++}" -std=c++17 -O2 -DNDEBUG -falign-functions=64 "${cflags[@]}" "$root/bench/fork_cost.cpp" "$@"; }
compile -o "$scratch/static" "${libs[@]/#-lspdag/-l:libspdag.a}"
compile -o "$scratch/shared" "${libs[@]}"
# The plugin holds all of the code, even main.
compile -fPIC -shared -o "$scratch/plugin.so" "${libs[@]}"
"${CXX:-c++}" "$scratch/plugin.so" -o "$scratch/plugin"

# instructions PROGRAM CONSTRUCT ROUNDS
instructions() {
  valgrind --tool=callgrind --skip-plt=no --callgrind-out-file="$scratch/counts" --quiet "$@" >/dev/null
  sed -n 's/^summary: //p' "$scratch/counts"
}

echo 'construct linking instructions ns'
for construct in fork_join spawn; do
  for linking in static shared plugin; do
    program=("$scratch/$linking" "$construct")
    read -r constructs nanoseconds < <("${program[@]}" 200)
    # The difference between two runs leaves out the start of the process.
    one_round=$(($(instructions "${program[@]}" 2) - $(instructions "${program[@]}" 1)))
    echo "$construct $linking $(((one_round + constructs / 2) / constructs)) $nanoseconds"
  done
done
