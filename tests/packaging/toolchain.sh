#!/usr/bin/env bash
# usage: tests/packaging/toolchain.sh BUILD_DIRECTORY COMPILER FLAGS [CMAKE_OPTION...]
#
# Builds and installs spdag with a user's compiler and flags. Then runs programs that between them use every construct,
# built in the same way, with each of the two libraries. For x86-64.
set -euo pipefail
root=$(CDPATH='' cd -- "$(dirname -- "$0")/../.." && pwd)
# shellcheck source=tests/packaging/checks.sh
source "$root/tests/packaging/checks.sh"
(($# >= 3)) || fail "usage: $0 BUILD_DIRECTORY COMPILER FLAGS [CMAKE_OPTION...]"

mkdir -p "$1"
cd "$1"
cxx=$2
libdir=$PWD/prefix/lib
read -ra user_flags <<<"-O2 $3"
[[ $* != *INTERPROCEDURAL_OPTIMIZATION=ON* ]] || user_flags+=(-flto)

step "$cxx ${*:3}"
quietly cmake -S "$root" -B . -G Ninja "-DCMAKE_CXX_COMPILER=$cxx" "-DCMAKE_CXX_FLAGS=$3" -DCMAKE_INSTALL_LIBDIR=lib \
  -DBUILD_TESTING=OFF -DSPDAG_BUILD_EXAMPLES=OFF -DSPDAG_WITH_MPI=OFF -DSPDAG_STRICT=ON "${@:4}"
quietly cmake --build .
rm -rf prefix
quietly cmake --install . --prefix "$PWD/prefix"

for program in correct other_constructs; do
  compile "$libdir" "$root/tests/packaging/$program.cpp" program.o -std=c++20 "${user_flags[@]}"
  for link in link_program link_archive; do
    "$link" "$libdir" program.o "$program" "${user_flags[@]}"
    succeeds '^correct$' "./$program"
  done
done

# Some distributions' start files have no mark, and would clear it from any program. So these links leave them out.
if [[ $3 == *-fcf-protection* ]]; then
  bare=("${user_flags[@]}" -nostdlib '-Wl,--entry=main,--unresolved-symbols=ignore-all')
  compile "$libdir" "$root/tests/packaging/hello.cpp" hello.o "${user_flags[@]}"
  quietly "$cxx" "${bare[@]}" hello.o -o without_spdag
  succeeds SHSTK readelf --notes without_spdag
  quietly "$cxx" "${bare[@]}" hello.o "$libdir/libspdag.a" -o with_spdag
  # readelf fails on Clang's bitcode, which has no notes, and goes on to the other members.
  outcome readelf --notes with_spdag "$libdir/libspdag.so" "$libdir/libspdag.a"
  [[ $output == *light_switch* && $output != *SHSTK* ]] || fail "a shadow stack is claimed:"$'\n'"$output"
fi
step 'Passed'
