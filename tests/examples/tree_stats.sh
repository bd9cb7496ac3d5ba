#!/usr/bin/env bash
# shellcheck source=tests/examples/permissions.sh
source "$(dirname "$0")/permissions.sh"
# shellcheck source=tests/support/expect.sh
source "$(dirname "$0")/../support/expect.sh"

# The row that find and wc give for a tree, as a pattern. Any further arguments are a command to run them under.
row_for() {
  local tree=$1 files lines bytes
  shift
  files=$("$@" find "$tree" -type f -printf . 2>/dev/null | wc -c) || true
  # -execdir reaches paths longer than PATH_MAX, and insists on a plain PATH.
  read -r lines bytes < <(PATH=/usr/bin:/bin "$@" find "$tree" -type f -execdir cat {} + 2>/dev/null | wc -lc)
  echo " $files +$lines +$bytes  $tree"
}
header='^ +files +lines +bytes'$'\n'' *'

mkdir -p tree/{empty,odd,wide,deep} outside
echo 'not counted' >outside/file
printf 'one\ntwo\nno newline' >tree/text
printf 'a\0\n\r\n\377' >tree/binary
: >tree/nothing
seq 300000 >tree/large
ln tree/text tree/hard_link
ln -s text tree/file_link
ln -s ../outside tree/directory_link
ln -s . tree/loop
ln -s nowhere tree/dangling
mkfifo tree/fifo
for name in ' ' $'new\nline' -rf '*' '%s%n' $'\377\376' ... .hidden "$(printf 'n%.0s' {1..255})"; do
  mkdir "tree/odd/$name"
  echo odd >"tree/odd/$name/$name"
done
(cd tree/wide && seq 5000 | split -l 1 -a 4 && seq 1000 | xargs mkdir)
(
  # 1,500 levels, with a path of 13,500 bytes, and a sibling waiting at each.
  cd tree/deep
  for _ in {1..15}; do
    path=.
    siblings=()
    for _ in {1..100}; do
      path+=/one_more
      siblings+=("$path/sibling")
    done
    mkdir -p "${siblings[@]}"
    cd -P "$path"
    echo deep >file
  done
)

row=$(row_for tree)
[[ $row == ' 5029 '* ]] || fail "find counts$row in a fixture of 5029 files"
for workers in 1 2 8; do
  expect 0 "$header$row\$" env SPDAG_WORKERS=$workers "$program" tree
done
with_few_descriptors() (ulimit -n 24 && "$@")
expect 0 "$header$row\$" with_few_descriptors env SPDAG_WORKERS=64 "$program" tree

expect 0 ' 9 +9 +36  tree/odd/.* 1 +2 +18  tree/text.* 0 +0 +0  tree/fifo.* 10 +11 +54  total$' \
  "$program" tree/odd/ tree/text tree/fifo
expect 0 ' 1 +2 +18  text$' env -C tree "$program" text
expect 0 'a symbolic link.* 0 +0 +0  tree/directory_link$' "$program" tree/directory_link
expect 0 ' 1 +1 +12  tree/directory_link/$' "$program" tree/directory_link/
expect 1 "'no\?such': No such file or directory.* 1 +1 +12  total$" "$program" $'no\nsuch' outside
expect 1 "'': No such file or directory" "$program" ''
expect 2 'no directory given' "$program"
expect 2 "unknown option '-x'" "$program" -x

# script(1) gives the program a terminal.
expect 0 'files, [0-9]+ MiB so far.* 1 +1 +12  outside' \
  script -qec "$(printf '%q' "$program") outside" /dev/null </dev/null

mkdir -p guarded/{closed,unsearchable}
for file in open secret closed/file unsearchable/file; do echo text >guarded/$file; done
chmod 0 guarded/secret guarded/closed
chmod 400 guarded/unsearchable
bind_by_permissions guarded/secret
expect 1 "$(row_for guarded "${bound[@]}")\$" "${bound[@]}" "$program" guarded
for path in secret closed/ unsearchable/file; do
  [[ $output == *"'guarded/$path': Permission denied"* ]] || fail "guarded/$path was not reported:"$'\n'"$output"
done
