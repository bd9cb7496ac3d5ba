#!/usr/bin/env bash
# usage: examples.sh DIRECTORY
#
# Runs each example of a build with SPDAG_CHECK_EXAMPLES on a small input. The checker must have nothing to say.
set -euo pipefail
built=$(realpath "$1")
sources=$(realpath "$(dirname "$0")/../../examples")
scratch=$(mktemp -d)
trap 'cd /; rm -rf "$scratch"' EXIT
cd "$scratch"

mkdir text
cp "$sources"/*.cpp text
for _ in {1..40}; do cat text/*; done >large
printf 'all: a b\n\ttrue\na:\n\ttrue\nb:\n\ttrue\n' >rules
declare -A arguments=(
  [bottleneck]=. [build_runner]=rules [checksum]=large [cholesky]=3 [fib_dag]=18 [parallel_gzip]=large [pi]=1e-8
  [echo_server]=4
  [queens]=10 [render]='picture.ppm 64' [request_server]=20 [tour]=--quick [tree_stats]=text [word_count]=text
)

for source in "$sources"/*.cpp; do
  name=$(basename "$source" .cpp)
  [[ $name != mpi_* && $name != find_race ]] || continue
  read -ra words <<<"${arguments[$name]?add it to $0}"
  nm "$built/$name" | grep -c spdag_v1_start_checking >/dev/null
  if ! timeout 300 "$built/$name" "${words[@]}" >log 2>&1 || grep -q spdag::check log; then
    cat log
    echo "FAILED: $name" >&2
    exit 1
  fi
  echo "$name is clean"
done
