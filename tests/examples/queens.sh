#!/usr/bin/env bash
# shellcheck source=tests/support/expect.sh
source "$(dirname "$0")/../support/expect.sh"

# is_solution N: standard input is a board of N by N with N queens, of which no two share a line.
is_solution() {
  awk -v n="$1" '
    NF != n { wrong = 1 }
    {
      for (i = 1; i <= NF; ++i) {
        if ($i != "Q") continue
        ++queens
        if (row[NR]++ || column[i]++ || rising[NR + i]++ || falling[NR - i]++) wrong = 1
      }
    }
    END { exit wrong || NR != n || queens != n }'
}

# 19 queens have five billion solutions, so only a search that stops can end in time.
for workers in 1 2 8; do
  for size in 1 4 8 19; do
    expect 0 '^[.Q[:space:]]+$' timeout 60 env SPDAG_WORKERS=$workers "$program" $size
    is_solution $size <<<"$output" || fail "this does not solve $size queens:"$'\n'"$output"
  done
done
for size in 2 3; do
  expect 0 "^There is no way to place $size queens\.$" "$program" $size
done

for bad in 0 -1 30 8.5 eight ''; do
  expect 2 "N must be a whole number from 1 to 29, not '$bad'" "$program" "$bad"
done
expect 2 "unexpected argument '9'" "$program" 8 9
