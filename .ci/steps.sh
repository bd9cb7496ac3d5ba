# shellcheck shell=bash
# What .ci/run and .ci/full share: the packages, the compiler cache, and ways to build and test. Source it from the
# project's root.

# shellcheck source=scripts/common.sh
source scripts/common.sh
ci=$builds/ci

install_bench_packages libgtest-dev relacy-dev graphviz nlohmann-json3-dev git ccache jq clang-19 libclang-rt-19-dev \
  clang-format-19 clang-tidy-19 shellcheck g++-aarch64-linux-gnu qemu-user pkg-config dpkg-dev file libomp-19-dev \
  r-base-core r-cran-ggplot2 r-cran-lintr llvm-19 libc++-19-dev libc++abi-19-dev gdb valgrind libhwloc-plugins \
  default-jdk-headless python3 linux-perf "${mpi_packages[@]}"

# Each run may be in a fresh clone somewhere else, so neither the paths of files nor their ages may count.
export CMAKE_CXX_COMPILER_LAUNCHER=ccache
export CCACHE_DIR=${CCACHE_DIR:-$cache/ccache} CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1
export CCACHE_SLOPPINESS=include_file_ctime,include_file_mtime

# run_tests DIRECTORY [CTEST_OPTION...]
run_tests() {
  ctest --test-dir "$1" --parallel "$(nproc)" --output-on-failure --no-tests=error "${@:2}" </dev/null |
    grep -vE '^ +Start +[0-9]+:| Passed +[0-9.]+ sec$|Skipped'
}

# build_variant NAME CMAKE_OPTION...: the tests of the runtime, with assertions.
build_variant() {
  configure "$ci/$1" -DSPDAG_STRICT=ON -DSPDAG_BUILD_EXAMPLES=OFF -DSPDAG_WITH_MPI=OFF -DCMAKE_BUILD_TYPE=Debug \
    -DCMAKE_CXX_FLAGS_DEBUG=-O1 "${@:2}"
  build "$ci/$1"
}

# sanitized NAME COMPILER SANITIZERS [CMAKE_OPTION...]
sanitized() {
  build_variant "$1" -DCMAKE_CXX_COMPILER="$2" -DSPDAG_SANITIZE="$3" -DSPDAG_TEST_FLAGS=-O0 "${@:4}"
  local jobs
  jobs=$(nproc)
  # ThreadSanitizer sleeps for a second when a process ends with threads running, to catch races with its destructors.
  [[ $3 != thread ]] || jobs=$((3 * jobs))
  run_tests "$ci/$1" --parallel "$jobs"
}

# toolchain NAME COMPILER FLAGS [CMAKE_OPTION...]
toolchain() { tests/packaging/toolchain.sh "$ci/$1" "${@:2}"; }

# emulated DIRECTORIES [CTEST_OPTION...]: optimised, since that is when a compiler would keep a thread's addresses
# across a migration. An empty list means every directory.
emulated() {
  .ci/sysroot "$cache/sysroot"
  build_variant aarch64 --toolchain "$root/cmake/aarch64.cmake" -DCMAKE_SYSROOT="$cache/sysroot" \
    -DSPDAG_TEST_FLAGS=-O2 -DSPDAG_TEST_ONLY="$1"
  run_tests "$ci/aarch64" "${@:2}"
}

configure_for_tidy() {
  configure "$ci/tidy" -DCMAKE_CXX_COMPILER=clang++-19 -DCMAKE_BUILD_TYPE=Debug -DSPDAG_STRICT=ON \
    -DSPDAG_TEST_UNITY=OFF -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -DSPDAG_BUILD_BENCH=ON -DSPDAG_BUILD_SIMULATOR=ON \
    -DCMAKE_PREFIX_PATH="$taskflow_prefix"
}

# These take minutes to compile or to lint, so they are left to .ci/full.
# shellcheck disable=SC2034
large_clients=(bench/tbb/{standard,cgal,thrust}.cpp tests/tbb/standard.cpp)

# run_steps NAME...: calls each step_NAME.
run_steps() {
  local step began
  for step; do
    declare -F "step_$step" >/dev/null || die "there is no step '$step'"
  done
  for step; do
    printf '\n== %s\n' "$step"
    began=$SECONDS
    "step_$step"
    printf '== %s took %d s\n' "$step" $((SECONDS - began))
  done
  printf '\n== passed (%d s)\n' "$SECONDS"
}
