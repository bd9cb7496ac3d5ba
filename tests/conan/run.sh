#!/usr/bin/env bash
# usage: tests/conan/run.sh
#
# Creates the Conan package in a cache of its own, in each form, and runs a consumer with it. Needs Conan 2, and Debian's
# Boost and hwloc.
set -euo pipefail
root=$(CDPATH='' cd -- "$(dirname -- "$0")/../.." && pwd)
# shellcheck source=tests/packaging/checks.sh
source "$root/tests/packaging/checks.sh"

scratch=$(realpath "$(mktemp -d)")
trap 'cd /; rm -rf "$scratch"' EXIT
export CONAN_HOME=$scratch/home
# Conan builds a consumer in its own folder.
cp -r "$root"/tests/{conan,packaging} "$scratch"
cd "$scratch"

quietly conan profile detect
boost=$(c++ -dM -E -x c++ -include boost/version.hpp /dev/null | sed -n 's/.*BOOST_LIB_VERSION "\(.*\)_\(.*\)"/\1.\2.0/p')
quietly conan create --no-remote conan/stand_ins.py --name boost --version "$boost"
quietly conan create --no-remote conan/stand_ins.py --name hwloc --version "$(pkg-config --modversion hwloc)"

# create [OPTION...]: each of the consumer's three programs prints 42.
create() {
  step "conan create $*"
  succeeds $'/hello\n42\n.*/hello_by_pkg_config\n42\n.*/ported\n42' \
    conan create --no-remote "$root" --test-folder "$scratch/conan/consumer" "$@"
}
create
create -o '&:shared=True' -o '&:with_hwloc=False'
fails 'lower than the required C\+\+ standard \(17\)' conan create --no-remote "$root" -s compiler.cppstd=14
step 'Passed'
