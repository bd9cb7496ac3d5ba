#!/usr/bin/env bash
# usage: project.sh DIRECTORY SPDAG CMAKE [OPTION...]
#
# Configures a page's project as its reader would: in a copy of DIRECTORY, beside a link to spdag's source.
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp -r "$1/." "$scratch"
ln -s "$(realpath "$2")" "$scratch/spdag"
"${@:3}" -S "$scratch" -B "$scratch/build"
