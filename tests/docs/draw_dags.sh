#!/usr/bin/env bash
# usage: draw_dags.sh PROGRAM DIRECTORY
#
# Runs the program of dag_pictures.cpp, and turns each dag that it writes into DIRECTORY/dag_NAME.svg.
set -euo pipefail
program=$(realpath "$1")
images=$(realpath "$2")
scratch=$(mktemp -d)
trap 'cd /; rm -rf "$scratch"' EXIT
cd "$scratch"

"$program"
for dag in *.dot; do
  # The times are pretended, so this drops them from the boxes, and drops the title that sums them up.
  sed -E 's/, label="work [^"]*"//; s/\\n[0-9.]+ ms"/"/' "$dag" |
    dot -Tsvg -Nheight=0.3 -o "$images/dag_${dag%.dot}.svg"
done
