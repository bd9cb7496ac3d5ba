# shellcheck shell=bash
# What run.sh and toolchain.sh share: ways to check a command's outcome, and to build a program with pkg-config's flags.
# The caller sets cxx to the compiler.

fail() {
  printf 'FAILED: %s\n' "$*" >&2
  exit 1
}

step() { printf '%3d s  %s\n' "$SECONDS" "$*"; }

# outcome COMMAND...: leaves what the command prints on both streams in $output, and its exit status in $status.
outcome() {
  status=0
  output=$(timeout 600 "$@" 2>&1) || status=$?
}

# succeeds PATTERN COMMAND..., and fails likewise: the output must match the extended regular expression.
succeeds() {
  outcome "${@:2}"
  [[ $status == 0 && $output =~ $1 ]] || fail "'${*:2}' should print /$1/; it exited with $status:"$'\n'"$output"
}
fails() {
  outcome "${@:2}"
  [[ $status != 0 && $output =~ $1 ]] || fail "'${*:2}' should fail with /$1/; it exited with $status:"$'\n'"$output"
}
quietly() { succeeds '^' "$@"; }

# compile LIBDIR SOURCE OBJECT [FLAG...]: with the flags from the pkg-config file under LIBDIR.
compile() {
  local flags
  succeeds '-I' env "PKG_CONFIG_PATH=$1/pkgconfig" pkg-config --cflags spdag
  read -ra flags <<<"$output"
  quietly "${CMAKE_CXX_COMPILER_LAUNCHER:-env}" "${cxx:?}" -std=c++17 "${@:4}" -c "$2" -o "$3" "${flags[@]}"
}

# link_program LIBDIR OBJECT PROGRAM [FLAG...]: likewise.
link_program() {
  local flags
  succeeds '-lspdag' env "PKG_CONFIG_PATH=$1/pkgconfig" pkg-config --libs spdag
  read -ra flags <<<"$output"
  quietly "$cxx" "${@:4}" "$2" -o "$3" "${flags[@]}"
}

# link_archive LIBDIR OBJECT PROGRAM [FLAG...]: likewise, but with the static library.
link_archive() {
  local flags
  succeeds '-lspdag' env "PKG_CONFIG_PATH=$1/pkgconfig" pkg-config --libs spdag
  read -ra flags <<<"${output/-lspdag/-l:libspdag.a}"
  quietly "$cxx" "${@:4}" "$2" -o "$3" "${flags[@]}"
}

# The programs make two tasks meet, which takes two workers.
export SPDAG_WORKERS=3
export LC_ALL=C
unset ASAN_OPTIONS LSAN_OPTIONS TSAN_OPTIONS DESTDIR GIT_INDEX_FILE LD_LIBRARY_PATH
