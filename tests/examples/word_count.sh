#!/usr/bin/env bash
# shellcheck source=tests/examples/permissions.sh
source "$(dirname "$0")/permissions.sh"
# shellcheck source=tests/support/expect.sh
source "$(dirname "$0")/../support/expect.sh"

# words_are TEXT WORD...: printf makes of TEXT a file whose ranking is these words, each with its count, as in 2:the.
words_are() {
  local text=$1 found
  shift
  printf '%b' "$text" >sample
  found=$("$program" sample 2>/dev/null | awk '{ print $1 ":" $2 }' | paste -sd ' ') || fail "'$text' was refused"
  [[ $found == "$*" ]] || fail "'$text' gave '$found', not '$*'"
}

mkdir -p tree/{inner/most,empty} outside
seq 40000 | awk '{ printf "%s%d%s", $1 % 3 ? "word" : "Word", $1 * $1 % 9973, $1 % 7 ? ", " : "\r\n" }' >tree/large
(cd tree/inner && seq 3000 | split -l 30)
printf 'The end, with no newline' >tree/inner/most/last
: >tree/nothing
find tree -type f -exec awk 1 {} + | tr -cs '[:alnum:]' '\n' | tr '[:upper:]' '[:lower:]' | grep . >all_words
sort all_words | uniq -c | sort -k 1,1nr -k 2 >wanted
summary="$(wc -l <all_words) words, $(wc -l <wanted) different, in 103 files; skipped 2 binary files"
printf 'hidden\0words' >tree/binary
head -c 100 /dev/zero >tree/zeros
echo unlinked >outside/file
ln -s ../outside tree/directory_link
ln -s ../outside/file tree/file_link
ln -s . tree/loop
mkfifo tree/fifo

for workers in 1 2 8; do
  SPDAG_WORKERS=$workers "$program" --top 0 tree >found 2>said
  cmp found wanted || fail "the ranking differs with $workers workers"
  [[ $(<said) == "$summary" ]] || fail "the summary is '$(<said)', not '$summary'"
done
"$program" tree 2>/dev/null | cmp - <(head -20 wanted) || fail 'the default is not the first 20'
"$program" tree/large tree/inner --top 3 2>/dev/null | cmp - <(head -3 wanted) || fail '--top 3 is not the first 3'
expect 0 '^ +3 unlinked.3 words, 1 different, in 3 files$' "$program" tree/{directory,file}_link <(echo unlinked)
expect 0 '^0 words, 0 different, in 0 files$' "$program" tree/empty

words_are '\xef\xbb\xbfOne\r\ntwo\rone\r\n' 2:one 1:two
words_are 'Été ÉTÉ—été «Мир» мир\xc2\xa0日本語。𐐀' 3:été 2:мир 1:日本語 1:𐐨
words_are "Don't don’t 'dogs' dogs' a''b" 2:dogs "2:don't" 1:a 1:b
words_are 'hy\xc2\xadphen हिन्दी' 1:hyphen 1:हिन्दी
words_are 'E\xcc\x81te\xcc\x81 été vie\xcc\xa3\xcc\x82t q\xcc\x81' 2:été $'1:q\xcc\x81' 1:việt
words_are '\e[1;31mred\e[0m r\e[Ked \eplain' 2:red 1:plain
words_are "$(printf 'a%.0s' {1..300})" "1:$(printf 'a%.0s' {1..200})..."
# The first chunk ends inside the é.
words_are "$(printf '%131068s' '')cafés" 1:cafés

# Chunks that end inside a colour code, before an accent, after an apostrophe and after a sigma that is not final.
words_are "$(printf '%131067s' '')r\e[1;31med" 1:red
words_are "$(printf '%131068s' '')cafe\xcc\x81s" 1:cafés
words_are "$(printf '%131068s' '')don't" "1:don't"
words_are "$(printf '%131068s' '')ΟΣΟΣ οσος" 2:οσος
words_are "$(head -c 400000 /dev/zero | tr '\0' a) b" "1:$(printf 'a%.0s' {1..200})..." 1:b
words_are 'İyi iyi Straße snake_case 3.5 \xef\xbf\xbd' 2:iyi 1:3 1:5 1:case 1:snake 1:straße

counted='^ +2 été.2 words, 1 different, in 1 file$'
for encoding in UTF-16LE UTF-16BE UTF-32LE UTF-32BE; do
  printf '\xef\xbb\xbfÉté été\r\n' | iconv -f UTF-8 -t $encoding >marked
  expect 0 "$counted" "$program" marked
  expect 0 "$counted" "$program" --encoding latin1 marked
  iconv -f UTF-8 -t $encoding <<<'Été été' >wide
  expect 0 "$counted" "$program" --encoding $encoding wide
  expect 0 "'wide': skipped, .*--encoding.* 1 unlinked.1 word, .*skipped 1 binary file\$" "$program" wide outside
done
printf '\xc9t\xe9 \xe9t\xe9' >legacy
expect 1 "'legacy': line 1 is not UTF-8.*--encoding" "$program" legacy
expect 0 "$counted" "$program" --encoding windows-1252 legacy
expect 2 "unknown encoding 'runes'" "$program" --encoding runes legacy
for bad in '\xe9 ' '\xc3' '\x80' '\xc0\xaf' '\xed\xa0\x80' '\xf4\x90\x80\x80'; do
  printf 'good\ngood%b' "$bad" >legacy
  expect 1 "'legacy': line 2 is not UTF-8.* 2 good" "$program" legacy
done
expect 1 "'no\?such': No such file or directory.* 1 unlinked" "$program" $'no\nsuch' outside
expect 2 'no path given' "$program" --top 3
expect 2 "argument for option '--top' is missing" "$program" tree --top
expect 2 "N must be a whole number from 0 to [0-9]+, not '-1'" "$program" --top -1 tree
expect 2 "unknown option '-x'" "$program" -x
expect 2 "unknown option '--to'" "$program" --to 3 tree
cp outside/file ./-x
expect 0 '^ +1 unlinked' "$program" --top 5 --top=1 -- -x

# script(1) gives the program a terminal.
expect 0 'files, [0-9]+ MiB so far.* 1 unlinked' script -qec "$(printf '%q' "$program") outside" /dev/null </dev/null

echo secret >outside/secret
chmod 0 outside/secret
bind_by_permissions outside/secret
expect 1 "'outside/secret': Permission denied.* 1 unlinked.1 word," "${bound[@]}" "$program" outside
