#!/usr/bin/env bash
# Usage: macros.sh HEADER... -- COMPILER [FLAG...]
# Checks that no header expands a macro of Qt, Windows or X11, and that each leaves those macros as they were.
set -euo pipefail

headers=()
while [[ $1 != -- ]]; do
  headers+=("$1")
  shift
done
compile=("${@:2}" -std=c++20 -x c++ -)

words=(slots signals emit foreach forever
  min max near far small interface hyper pascal cdecl IN OUT ERROR DELETE CONST OPTIONAL Yield
  None Status Bool True False Success Always Above Below Complex)

# Each header is read alone, since one that has been read already would not be read again.
for header in "${headers[@]}"; do
  found=$({
    printf '#define %s foreign_macro\n' "${words[@]}"
    echo "#include <$header>"
    printf '%s\n' "${words[@]}"
  } | "${compile[@]}" -E -P | grep foreign_macro)
  if [[ $found != "$(printf 'foreign_macro%.0s\n' "${words[@]}")" ]]; then
    echo "$header must include hide_macros.hpp first and restore_macros.hpp last:" "$found" >&2
    exit 1
  fi
done

# X11 has hundreds more, which look like the names of template parameters.
{
  printf '#if __has_include(<X11/Xlib.h>)\n#include <X11/Xlib.h>\n#endif\n'
  printf '#include <%s>\n' "${headers[@]}"
} | "${compile[@]}" -fsyntax-only -fno-exceptions
