#!/usr/bin/env bash
# usage: tests/other_systems/run.sh DIRECTORY ZIG TARGET
#
# Builds spdag in DIRECTORY for one of Zig's targets, with the program ZIG. For x86_64-linux-musl it runs the core tests.
# For macOS and FreeBSD it only compiles and links: the shared library, and programs that between them use every
# construct. It compiles the examples too. Needs Debian's packages of all that those and the tests need, on x86-64.
set -euo pipefail
root=$(CDPATH='' cd -- "$(dirname -- "$0")/../.." && pwd)
# shellcheck source=tests/packaging/checks.sh
source "$root/tests/packaging/checks.sh"
(($# == 3)) || fail "usage: $0 DIRECTORY ZIG TARGET"
zig=$(realpath "$2") target=$3
case $target in
  x86_64-linux-musl) system=Linux ;;
  *-macos) system=Darwin ;;
  *-freebsd) system=FreeBSD ;;
  *) fail "there is no test for the target '$target'" ;;
esac
mkdir -p "$1"
cd "$1"
prefix=$PWD/prefix
export SPDAG_ZIG_SYSTEM=$system SPDAG_ZIG_PROCESSOR=${target%%-*} SPDAG_ZIG_PREFIX=$prefix
# Zig keeps a cache of its own.
unset CMAKE_CXX_COMPILER_LAUNCHER SPDAG_WORKERS

# Zig knows only the broader form of one option, though FreeBSD's own linker has both.
write_tool() {
  # shellcheck disable=SC2016  # The tool expands it.
  printf '#!/usr/bin/env bash\nexec %s "${@/#-Bsymbolic-functions/-Bsymbolic}"\n' "$(printf '%q ' "$zig" "$@")" >"$prefix/bin/$1"
  chmod +x "$prefix/bin/$1"
}

make_prefix() {
  mkdir -p "$prefix"/{bin,include,lib/cmake/{Boost,nlohmann_json}}
  # Unless it is told otherwise, Zig adds debugging information and a sanitizer.
  write_tool c++ -target "$target" -g0 -fno-sanitize=undefined
  write_tool cc -target "$target"
  write_tool ar
  write_tool ranlib
  ln -sf /usr/include/{boost,nlohmann,unicode,zlib.h,zconf.h} "$prefix/include"
  cp "$root/tests/other_systems/BoostConfig.cmake" "$prefix/lib/cmake/Boost"
  echo 'set(PACKAGE_VERSION_COMPATIBLE ON)' |
    tee "$prefix/lib/cmake"/{Boost/BoostConfigVersion,nlohmann_json/nlohmann_jsonConfigVersion}.cmake >/dev/null
  echo 'add_library(nlohmann_json::nlohmann_json INTERFACE IMPORTED)' \
    >"$prefix/lib/cmake/nlohmann_json/nlohmann_jsonConfig.cmake"

  # spdag uses only the assembly of Boost.Context, which is the same for every x86-64 system that has ELF. Nothing here
  # has it for macOS, so there the names are only defined.
  if [[ $system == Darwin ]]; then
    printf 'extern "C" void %s_fcontext() {}\n' make jump ontop | "$prefix/bin/c++" -x c++ -c - -o context.o
    "$prefix/bin/ar" rcs "$prefix/lib/libboost_context.a" context.o
  else
    cp "$(c++ -print-file-name=libboost_context.a)" "$prefix/lib"
  fi
}

# build SOURCE DIRECTORY [CMAKE_OPTION...]
build() {
  quietly cmake -S "$1" -B "$2" -G Ninja --toolchain "$root/tests/other_systems/zig.cmake" "${@:3}"
  timeout 3000 cmake --build "$2" >build.log 2>&1 || fail "$(grep -v '^\[' build.log)"
}

step "$target"
make_prefix
options=(-DSPDAG_STRICT=ON -DSPDAG_WITH_HWLOC=OFF -DSPDAG_WITH_MPI=OFF -DSPDAG_BUILD_EXAMPLES=OFF -DSPDAG_INSTALL=OFF)
if [[ $system == Linux ]]; then
  build /usr/src/googletest googletest -DBUILD_GMOCK=OFF
  quietly cmake --install googletest --prefix "$prefix"
  # The other suites stand in front of the C library or load plugins, which a static program cannot do.
  core='algorithms;constructs;continuations;dag;guarantees;platform;policy;random;scheduler;servers;stacks;waiting'
  build "$root" spdag -C "$root/cmake/quick.cmake" "${options[@]}" "-DSPDAG_TEST_ONLY=$core"
  succeeds 'statically linked' file spdag/tests/constructs_tests
  ctest --test-dir spdag --parallel "$(nproc)" --output-on-failure --no-tests=error </dev/null |
    grep -vE '^ +Start +[0-9]+:| Passed +[0-9.]+ sec$|Skipped +[0-9.]+ sec$'
else
  build "$root" spdag "${options[@]}" -DBUILD_{TESTING=OFF,SHARED_LIBS=ON} -DCMAKE_BUILD_TYPE=Debug
  # Debian's Boost does not know that libc++ has dropped std::unary_function.
  user=("$prefix/bin/c++" -Wall -Werror -I"$root"/{include,dag/include} -isystem "$prefix/include" -pthread
    -DBOOST_NO_CXX98_FUNCTION_BASE)
  for program in correct other_constructs; do
    quietly "${user[@]}" -std=c++20 "$root/tests/packaging/$program.cpp" -Lspdag -lspdag -o "$program"
    succeeds 'Mach-O|FreeBSD' file "$program"
  done
  # A default build has the examples too, except for those that need MPI or the race checker.
  printf '%s\0' "$root"/examples/{,support/}*.cpp | grep -zvE '/(mpi_[a-z]+|find_race)\.cpp$' |
    xargs -0 -n 1 -P "$(nproc)" "${user[@]}" -std=c++17 -c || fail 'these examples do not compile'
fi
step 'Passed'
