#!/usr/bin/env bash
# Tests every way of getting spdag into a program, from outside the checkout.
set -euo pipefail
root=$(CDPATH='' cd -- "$(dirname -- "$0")/../.." && pwd)
# shellcheck source=tests/packaging/checks.sh
source "$root/tests/packaging/checks.sh"

usage() {
  cat <<EOF
usage: $0 BUILD_DIRECTORY...
Installs each finished build of the library, which must have no sanitizer, and tests it with the compiler that made it.
Then tests the options, the refusal of other targets and FetchContent. Needs Ninja, git, pkg-config, gperftools,
dpkg-dev, file and the sanitizers' runtimes.
EOF
}

cached() { sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt"; }

# configure PROJECT [CMAKE_OPTION...] builds nothing; it sets up the directory PROJECT.
configure() { quietly cmake -S "$sources/$1" -B "$1" -G Ninja "-DCMAKE_CXX_COMPILER=$cxx" "${@:2}"; }

install_and_move() {
  quietly cmake --install "$build" --prefix "$PWD/before_moving"
  mv before_moving "$prefix"
  if grep -rIlF -e "$root" -e "$build" -e before_moving "$prefix"; then
    fail 'these installed files name the checkout, the build or the prefix'
  fi
}

check_find_package() {
  configure installed "-DCMAKE_PREFIX_PATH=$prefix" "-DVERSION=$major.$minor"
  succeeds "=$prefix/" grep ^spdag_DIR installed/CMakeCache.txt
  quietly cmake --build installed
  succeeds '^42$' installed/hello
  succeeds '^42$' installed/hello_tcmalloc
  succeeds '^refused$' installed/model_only
  [[ ! -e $libdir/libspdag_mpi.a ]] || succeeds '^42$' "$root/scripts/ranks.sh" 1 installed/one_rank
  succeeds 'libtcmalloc' ldd installed/hello_tcmalloc
  quietly ldd installed/hello installed/libplugin.so
  [[ $output != *tcmalloc* && $output != *libmpi* ]] || fail "spdag::spdag brings tcmalloc or MPI:"$'\n'"$output"

  quietly cmake --install installed --prefix "$PWD/user_prefix"
  succeeds '^42$' user_prefix/bin/hello
  succeeds '^42$' user_prefix/bin/hello_with_run_path
  [[ $kind == shared ]] || return 0
  succeeds "libspdag\.so[.0-9]* => $prefix/" ldd user_prefix/bin/hello
  quietly readelf --dynamic user_prefix/bin/hello{,_with_run_path}
  [[ ! $output =~ \[:|::|:\] ]] || fail "an empty entry in a run path means the current directory:"$'\n'"$output"
  # A program that is shipped with its own copy of the library must find that one first.
  cp -P "$libdir"/libspdag.so.* user_prefix/bin
  succeeds 'libspdag\.so[.0-9]* => [^ ]*user_prefix/bin/' ldd user_prefix/bin/hello_with_run_path
}

check_versions() {
  local request refused=("$((major + 1)).$minor" "$major.$((minor + 1))" "$major.$minor.$((patch + 1))")
  configure requested "-DLOCATION=$prefix" -DREQUEST=0.1
  configure requested "-DLOCATION=$prefix" "-DREQUEST=$version;EXACT"
  for request in "${refused[@]}"; do
    fails "not accepted:.*spdag-config.cmake, version: $version" cmake requested "-DREQUEST=$request"
  done
  fails 'set spdag_FOUND to FALSE' cmake requested '-DREQUEST=COMPONENTS;nonesuch'

  # The same package, as if it were of a later major release.
  cp -r "$prefix" later
  sed -i "s/\"$version\"/\"$((major + 7)).3.0\"/" "later/${libdir#"$prefix"/}/cmake/spdag/spdag-config-version.cmake"
  for request in 0.1 "$((major + 7)).3"; do
    quietly cmake -S "$sources/requested" -B later/build -G Ninja "-DCMAKE_CXX_COMPILER=$cxx" "-DLOCATION=$PWD/later" \
      "-DREQUEST=$request"
  done

  # Only the static library needs its dependencies' development files.
  local without_hwloc=(cmake requested -DREQUEST= -DCMAKE_DISABLE_FIND_PACKAGE_Hwloc=ON)
  if [[ $kind == static && $(cached SPDAG_WITH_HWLOC) == ON ]]; then
    fails 'spdag needs hwloc' "${without_hwloc[@]}"
  else
    quietly "${without_hwloc[@]}"
  fi
}

check_pkg_config() {
  local pkg_config=(env "PKG_CONFIG_PATH=$libdir/pkgconfig" pkg-config)
  succeeds "^$version\$" "${pkg_config[@]}" --modversion spdag
  compile "$libdir" "$sources/hello.cpp" hello.o
  link_program "$libdir" hello.o hello
  succeeds '^42$' ./hello

  local flags
  succeeds '-lspdag.* -lboost_context.* -lhwloc' "${pkg_config[@]}" --static --libs spdag
  read -ra flags <<<"$output"
  quietly "$cxx" hello.o -o hello_static "${flags[@]}"
  succeeds '^42$' ./hello_static
}

check_fully_static() {
  local objects=()
  if [[ $(cached SPDAG_WITH_HWLOC) == ON ]]; then
    quietly "$cxx" -c "$sources/no_udev.cpp"
    objects=("$PWD/no_udev.o")
  elif grep -rl -e -lhwloc -e Hwloc:: "$libdir"/{pkgconfig,cmake/spdag/*-targets*}; then
    fail 'these files of a build without hwloc name it'
  fi
  compile "$libdir" "$sources/hello.cpp" hello.o
  link_program "$libdir" hello.o hello_alone -static "${objects[@]}"
  configure fully_static "-DCMAKE_PREFIX_PATH=$prefix" "-DOBJECTS=${objects[*]}"
  quietly cmake --build fully_static
  local program
  for program in ./hello_alone fully_static/hello; do
    succeeds 'statically linked' file "$program"
    succeeds '^42$' "$program"
  done
}

check_exports() {
  succeeds "SONAME +libspdag\.so\.$major\.$minor"$'\n' objdump --private-headers "$libdir/libspdag.so"
  # Parameter types are left out, as their spelling depends on the standard library and the processor.
  nm --dynamic --defined-only --format=just-symbols "$libdir/libspdag.so" | c++filt --no-params | sort -u >exports.txt
  diff -u "$sources/exports.txt" exports.txt || fail 'the exported symbols differ from tests/packaging/exports.txt'
  succeeds 'JUMP_SLO' readelf --wide --relocs "$libdir/libspdag.so"
  if grep 'JUMP_SLO.*_ZN[A-Z]*5spdag' <<<"$output"; then fail 'the library calls these through the loader'; fi
}

check_shared_plugins() {
  # dlopen takes this block from a reserve of about 1,700 bytes, which all of a process's libraries share.
  succeeds ' TLS +(0x[0-9a-f]+ +){4}(0x[0-9a-f]+)' readelf --wide --segments "$libdir/libspdag.so"
  local bytes=$((BASH_REMATCH[2]))
  ((bytes <= 640)) || fail "the library has $bytes bytes of thread-local data"

  quietly "$cxx" -std=c++17 "$sources/host.cpp" -o host -ldl
  succeeds '^unloaded$' ./host installed/libplugin.so
  succeeds '^unloaded$' ./host installed/libplugin_with_thread_data.so
  quietly "$cxx" -std=c++17 "$sources/two_plugins.cpp" -o two_plugins -ldl
  succeeds '^5$' ./two_plugins installed/libplugin.so installed/libplugin_with_thread_data.so
}

check_static_plugin() {
  [[ -e host ]] || quietly "$cxx" -std=c++17 "$sources/host.cpp" -o host -ldl
  compile "$libdir" "$sources/plugin.cpp" plugin.o -fPIC -fvisibility=hidden
  link_archive "$libdir" plugin.o static_plugin.so -shared
  # The runtime is never unloaded, and so neither is a plugin that contains it.
  succeeds '^still loaded$' ./host ./static_plugin.so
}

check_sanitizers() {
  local sanitizer program
  for sanitizer in address thread; do
    for program in buggy correct; do
      compile "$libdir" "$sources/$program.cpp" sanitized.o "-fsanitize=$sanitizer"
      link_program "$libdir" sanitized.o "${program}_$sanitizer" "-fsanitize=$sanitizer"
    done
    succeeds '^correct$' "./correct_$sanitizer"
    succeeds '^$' "./buggy_$sanitizer" none
    if [[ $kind == shared && -e $libdir/libspdag.a ]]; then
      link_archive "$libdir" sanitized.o with_archive "-fsanitize=$sanitizer"
      succeeds '^correct$' ./with_archive
    fi
  done
  succeeds '^correct$' env ASAN_OPTIONS=detect_stack_use_after_return=1 ./correct_address
  # The reports are known by their sizes, since Clang's name no function unless LLVM's symbolizer is installed.
  fails 'heap-buffer-overflow.* 2-byte region' ./buggy_address overflow
  fails 'Direct leak of [0-9]+00 byte' ./buggy_address leak
  fails 'data race.*Previous write of size 4' ./buggy_thread race

  compile "$libdir" "$sources/mock_hwasan.cpp" mock_hwasan.o
  link_program "$libdir" mock_hwasan.o mock_hwasan
  succeeds '^42$' ./mock_hwasan
}

check_race_checker() {
  local flags program
  succeeds '-lspdag_check' env "PKG_CONFIG_PATH=$libdir/pkgconfig" pkg-config --cflags --libs spdag-check
  read -ra flags <<<"$output"
  quietly "$cxx" -std=c++17 "$sources/racy.cpp" -o racy "${flags[@]}"
  for program in ./racy installed/racy; do
    succeeds '^$' "$program"
    fails 'iteration 0:.*racy.cpp:7.*iteration 1:.*in parallel_for.*1 race$' "$program" race
  done
  quietly "$cxx" -std=c++17 "$(find installed -name racy.cpp.o)" -o both -fsanitize=thread "${flags[@]}"
  fails 'linked with a sanitizer too' ./both
}

check_tbb() {
  local flags
  succeeds 'spdag-tbb' env "PKG_CONFIG_PATH=$libdir/pkgconfig" pkg-config --cflags --libs spdag-tbb
  read -ra flags <<<"$output"
  quietly "$cxx" -std=c++17 "$sources/ported.cpp" -o ported "${flags[@]}"
  succeeds '^42$' ./ported
  succeeds '^42$' env SPDAG_TRACE=trace.json installed/ported
  succeeds '"name":"run"' cat trace.json
}

check_deb() {
  quietly cpack --config "$build/CPackConfig.cmake" -B "$PWD/deb"
  local package
  package=deb/libspdag-dev_${version}_$(dpkg --print-architecture).deb

  local depends='^libboost-dev'
  [[ ! -e $libdir/libspdag.a ]] || depends='^libboost-context[0-9.]+-dev, libhwloc-dev '
  [[ $kind == static ]] || depends+='.*libboost-context[0-9.]+ .*libc6 .*libhwloc[0-9]+ .*libstdc\+\+6 '
  succeeds "$depends" dpkg-deb --field "$package" Depends
  # The names and versions are real: the machine that built the package satisfies them.
  quietly dpkg-checkbuilddeps -I -d "$output" /dev/null

  quietly dpkg-deb --extract "$package" unpacked
  diff -r "$prefix" unpacked/usr || fail 'the package differs from what cmake --install installs'
  link_program "$PWD/unpacked/usr/$(cached CMAKE_INSTALL_LIBDIR)" hello.o hello_deb
  succeeds '^42$' ./hello_deb
}

check_build() {
  local prefix=$PWD/prefix libdir kind=static version major minor patch
  libdir=$prefix/$(cached CMAKE_INSTALL_LIBDIR)
  version=$(cached CMAKE_PROJECT_VERSION)
  IFS=. read -r major minor patch <<<"$version"

  install_and_move
  local check checks=(find_package versions pkg_config sanitizers race_checker tbb deb)
  if [[ -e $libdir/libspdag.so ]]; then
    kind=shared
    checks+=(shared_plugins exports)
  fi
  [[ ! -e $libdir/libspdag.a ]] || checks+=(static_plugin fully_static)
  # The rest expect hwloc and the race checker, and do not depend on the back end.
  [[ $(cached SPDAG_WITH_HWLOC) == ON ]] || checks=(versions exports static_plugin fully_static)
  for check in "${checks[@]}"; do
    step "$kind, ${cxx##*/}: $check"
    "check_$check"
  done
}

# libraries_with [CMAKE_OPTION...]: configures spdag again, and leaves the libraries that it would build in $output.
libraries_with() {
  quietly cmake options "$@"
  output=$(ninja -C options -t targets all | grep -oP '^libspdag\.(a|so)(?=:)' | sort | xargs)
}

check_options() {
  step 'Options'
  fails 'GTest' cmake -S "$root" -B options -G Ninja "-DCMAKE_CXX_COMPILER=$cxx" -DSPDAG_WITH_MPI=OFF \
    -DCMAKE_DISABLE_FIND_PACKAGE_{GTest,nlohmann_json}=ON
  libraries_with -DBUILD_TESTING=OFF
  [[ $output == 'libspdag.a libspdag.so' ]] || fail "a default build makes '$output'"
  [[ ! -e options/CTestTestfile.cmake ]] || fail 'BUILD_TESTING is off, yet there are tests'
  libraries_with -DBUILD_SHARED_LIBS=OFF
  [[ $output == libspdag.a ]] || fail "a static build makes '$output'"
  libraries_with -DBUILD_SHARED_LIBS=ON
  [[ $output == libspdag.so ]] || fail "a shared build makes '$output'"
}

check_refusals() {
  step 'Targets that are refused'
  local fresh=(cmake -S "$root" -G Ninja "-DCMAKE_CXX_COMPILER=$cxx" -DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY)
  fails 'does not support the system SunOS' "${fresh[@]}" -B other_system -DCMAKE_SYSTEM_NAME=SunOS
  fails 'does not support a target whose pointers have 4 bytes' "${fresh[@]}" -B narrow -DCMAKE_CXX_FLAGS=-m32
  fails "SPDAG_PLATFORM is 'bsd', but on Linux it can only be linux or posix" "${fresh[@]}" -B unknown -DSPDAG_PLATFORM=bsd
}

# From a repository of its own, so as to test the files as they are and not as last committed.
check_fetch_content() {
  step 'FetchContent'
  local git=(env GIT_CONFIG_GLOBAL=/dev/null git "--git-dir=$PWD/spdag.git")
  quietly "${git[@]}" init --bare
  git+=(-C "$root" "--work-tree=$root" -c user.name=snapshot -c user.email=)
  quietly "${git[@]}" add .
  quietly "${git[@]}" commit --message=snapshot
  quietly "${git[@]}" tag snapshot

  configure fetched "-DREPOSITORY=file://$PWD/spdag.git" -DCMAKE_CXX_FLAGS=-O0
  quietly cmake --build fetched
  succeeds '^42$' fetched/hello
  quietly cmake --install fetched --prefix "$PWD/fetched_prefix"
  succeeds '^fetched_prefix/bin/hello$' find fetched_prefix -type f
  succeeds '^42$' fetched_prefix/bin/hello
  [[ ! -e fetched/CPackConfig.cmake ]] || fail "spdag took over its user's CPack configuration"
}

if [[ ${1-} == -h || ${1-} == --help ]]; then
  usage
  exit
elif (($# == 0)); then
  usage >&2
  exit 2
fi

builds=()
for build; do
  [[ -f $build/CPackConfig.cmake ]] || fail "'$build' is not a top-level build of spdag with SPDAG_INSTALL"
  [[ -z $(cached SPDAG_SANITIZE) ]] || fail "'$build' is built with a sanitizer"
  builds+=("$(realpath "$build")")
done

scratch=$(realpath "$(mktemp -d)")
trap 'cd /; rm -rf "$scratch"' EXIT
sources=$scratch/sources
cp -r "$root/tests/packaging" "$sources"
# The scratch directory has a new name each time, which ccache, if it is in use, must not see.
export CCACHE_BASEDIR=$scratch

for build in "${builds[@]}"; do
  cd "$(mktemp -d -p "$scratch")"
  # The cache has no entry for a compiler that a toolchain file sets.
  cxx=$(sed -n 's/^set(CMAKE_CXX_COMPILER "\(.*\)")$/\1/p' "$build"/CMakeFiles/*/CMakeCXXCompiler.cmake | tail -n 1)
  check_build
done
check_options
[[ $(uname -m) != x86_64 ]] || check_refusals
check_fetch_content
step 'Passed'
