#!/usr/bin/env bash
# usage: session.sh DIRECTORY NAME PROGRAM
#
# Checks a console block of the manual, which is in DIRECTORY/session. Its last command runs in a copy of DIRECTORY,
# with PROGRAM as build/NAME. It must succeed, and print the lines that follow it, on either stream. In those lines a
# `…` stands for any text within one line, and a line that holds only `…` for any number of lines.
set -euo pipefail
export LC_ALL=C
scratch=$(mktemp -d)
trap 'cd /; rm -rf "$scratch"' EXIT
cp -r "$1/." "$scratch"
mkdir "$scratch/build"
ln -s "$(realpath "$3")" "$scratch/build/$2"
cd "$scratch"

command='' pattern=''
while IFS= read -r line; do
  if [[ $line == '$ '* ]]; then
    command=${line#'$ '} pattern=''
  elif [[ $line == '…' ]]; then
    pattern+=$'([^\n]*\n)*'
  else
    literal=$(printf %s "$line" | sed 's/[][\.*^$+?(){}|]/\\&/g')
    pattern+=${literal//…/$'[^\n]*'}$'\n'
  fi
done <session

status=0
output=$(bash -o pipefail -c "$command" 2>&1) || status=$?
if ((status != 0)) || ! [[ $output$'\n' =~ ^$pattern$ ]]; then
  printf 'The manual says:\n%s\n\nThe command exited with %s, and printed:\n%s\n' "$(<session)" "$status" "$output" >&2
  exit 1
fi
