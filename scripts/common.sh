# shellcheck shell=bash
# What the scripts share: installing packages, and building. Nothing here changes directory, reads standard input or
# writes to standard output; those belong to the program that the script goes on to run.

root=$(CDPATH='' cd -- "$(dirname -- "$(readlink -f -- "${BASH_SOURCE[0]}")")/.." && pwd)
# shellcheck disable=SC2034  # For the scripts that source this file.
builds=${SPDAG_BUILD_DIR:-$root/build}
# What is slow to fetch or to make again, and is of use to every checkout.
cache=${SPDAG_CACHE_DIR:-${XDG_CACHE_HOME:-${HOME:-$builds}/.cache}/spdag}

say() { printf 'spdag: %s\n' "$*" >&2; }

die() {
  say "$@"
  exit 1
}

has_program() { command -v "$1" >/dev/null; }

uses_apt() { has_program apt-get && has_program dpkg-query; }

# A tool counts wherever it came from; anything else must be a package.
is_installed() {
  case $1 in
    g++) has_program "${CXX:-c++}" && return ;;
    cmake) has_program cmake && return ;;
    ninja-build) has_program ninja && return ;;
  esac
  [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null) =~ (^|$'\n')installed ]]
}

# install_missing PACKAGE...: on Debian and its relatives, installs those that are missing. Elsewhere does nothing.
install_missing() {
  uses_apt || return 0
  local package missing=() as_root=()
  for package; do
    is_installed "$package" || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  local by_hand="as root, run: apt-get update && apt-get install ${missing[*]}"
  if [[ $(id -u) != 0 ]]; then
    has_program sudo || die "packages are missing, and there is no sudo to install them with; $by_hand"
    as_root=(sudo)
  fi
  say "installing missing packages with ${as_root[*]:+sudo }apt-get: ${missing[*]}"
  local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
  # One unreachable source fails the update, yet the others may have all that is needed.
  "${apt[@]}" update </dev/null >&2 || say "could not update every package list; trying with those at hand"
  "${apt[@]}" install --no-install-recommends "${missing[@]}" </dev/null >&2 ||
    die "could not install the packages; $by_hand"
}

# install_build_packages [PACKAGE...]: what the library and every example need, and any more that are named.
install_build_packages() {
  install_missing g++ cmake ninja-build libboost-dev libboost-context-dev libboost-program-options-dev libhwloc-dev \
    libgoogle-perftools-dev "$@"
}

# shellcheck disable=SC2034  # For the scripts that source this file.
mpi_packages=(libopenmpi-dev openmpi-bin libssl-dev)
taskflow_prefix=$cache/taskflow

# install_bench_packages [PACKAGE...]: also the rivals. Debian has no Taskflow, so that comes from conda-forge.
install_bench_packages() {
  install_build_packages libcli11-dev libssl-dev libtbb-dev libhwy-dev libboost-fiber-dev zlib1g-dev libicu-dev "$@"
  [[ ! -d $taskflow_prefix/include ]] || return 0
  if has_program micromamba; then
    say "installing Taskflow from conda-forge in $taskflow_prefix"
    micromamba create --yes --quiet --no-deps --prefix "$taskflow_prefix" --channel conda-forge 'taskflow>=4' \
      </dev/null >&2 && return
  fi
  say 'Taskflow takes part only if version 4 is installed already, or micromamba can fetch it'
}

list_requirements() {
  cat >&2 <<'EOF'
spdag needs a C++17 compiler, CMake 3.21, Ninja, Boost.Context and hwloc 2.5. The examples need Boost.Program_options,
and use gperftools if it is there. Of them, checksum and parallel_gzip need zlib, word_count needs ICU, mpi_cg needs MPI,
and mpi_uts needs MPI and OpenSSL. The tests need GoogleTest and, for model checking, Relacy. The benchmarks need C++20,
CLI11 and OpenSSL.
  Debian, Ubuntu: apt-get install g++ cmake ninja-build libboost-dev libboost-context-dev libhwloc-dev \
                    libboost-program-options-dev libgoogle-perftools-dev zlib1g-dev libicu-dev libgtest-dev relacy-dev
  Fedora:         dnf install gcc-c++ cmake ninja-build boost-devel hwloc-devel gperftools-devel zlib-devel \
                    libicu-devel gtest-devel
  Arch:           pacman -S gcc cmake ninja boost hwloc gperftools zlib icu gtest
EOF
}

# configure DIRECTORY [CMAKE_OPTION...]: silent unless it fails.
configure() {
  local directory=$1 log
  shift
  log=$(cmake -S "$root" -B "$directory" -G Ninja "$@" 2>&1 </dev/null) && return
  printf '%s\n\n' "$log" >&2
  list_requirements
  die "could not configure the build in $directory"
}

# build DIRECTORY [CMAKE_BUILD_OPTION...]
build() {
  cmake --build "$@" </dev/null >&2 || die "the build in $1 failed"
}
