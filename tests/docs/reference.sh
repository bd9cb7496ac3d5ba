#!/usr/bin/env bash
# Checks that scripts/reference.sh fails for each kind of public name that lacks a comment, and names it.
set -euo pipefail
root=$(realpath -- "$(dirname -- "$0")/../..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
tree="$scratch/a tree"
headers=$tree/include/spdag
mkdir -p "$tree/dag"
cp -r "$root/include" "$tree"
cp -r "$root/dag/include" "$tree/dag"

fail() {
  cat "$scratch/log" >&2
  echo "FAILED: $*" >&2
  exit 1
}

# add HEADER LINE TEXT: puts TEXT after the line that the pattern LINE matches.
add() { sed -i "/$2/a\\$3" "$headers/$1"; }

add fork_join.hpp '^}  .. namespace detail' 'void bare_function();\nvoid fork_join(int bare_overload);'
add fork_join.hpp '^namespace detail {' 'void bare_but_hidden();'
add sleep.hpp '^}  .. namespace detail' 'class bare_class {};\nusing bare_alias = int;\nconst int bare_constant = 1;'
add sync.hpp '^  void set() noexcept;' '  void bare_method();'
add sync.hpp '^  bool acquire_by(' '  int bare_but_private;'
add options.hpp '^  bool pin = false;' '  int bare_field = 0;'
add priority.hpp '^  high,' '  bare_value,'
add errors.hpp '^#pragma once' '#define SPDAG_BARE_MACRO 1'
add isolate.hpp '^}  .. namespace detail' '/// See @ref no_such_name.\nvoid with_bad_link();'
add blocking.hpp '^#pragma once' '/// @addtogroup topic_unknown'
cat >"$headers/new.hpp" <<'END'
#pragma once

void bare_global();

namespace spdag {
inline namespace v1 {

/// It has a comment, but its header names no topic.
void without_topic();

namespace bare_namespace {
void bare_in_new_header();
}  // namespace bare_namespace
}  // namespace v1
}  // namespace spdag
END

if SPDAG_BUILD_DIR=$scratch "$root/scripts/reference.sh" "$tree" >"$scratch/log" 2>&1; then
  fail 'the check passed'
fi

expect() { grep -q -- "$1" "$scratch/log" || fail "nothing matches: $1"; }
for name in bare_{function,class,alias,constant,method,field,value,global,namespace} fork_join SPDAG_BARE_MACRO; do
  expect "$name has no comment"
done
expect 'new.hpp:12: bare_in_new_header has no comment'
expect 'without_topic is in no topic'
expect 'topic_unknown is not defined'
expect 'warning: .*no_such_name'
if grep -q bare_but "$scratch/log"; then fail 'a name that is not public was reported'; fi

if grep -rlE --include='*.html' 'detail::|v1::|SPDAG_(API|INLINE|PER_MODE)|@ingroup' "$scratch/reference"; then
  fail 'the pages above show what users do not write'
fi
