#!/usr/bin/env bash
ranks=$(realpath "$(dirname "$0")/../../scripts/ranks.sh")
# shellcheck source=tests/support/expect.sh
source "$(dirname "$0")/../support/expect.sh"

expect 0 'T1 has 4130071 nodes, .* by 4 ranks' "$ranks" 4 "$program"
expect 0 'T3 has 4112897 nodes, .* by 4 ranks' "$ranks" --tcp 4 "$program" T3
expect 2 "there is no tree 'T2'" "$program" T2
