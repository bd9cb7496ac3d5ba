#!/usr/bin/env bash
ranks=$(realpath "$(dirname "$0")/../../scripts/ranks.sh")
# shellcheck source=tests/support/expect.sh
source "$(dirname "$0")/../support/expect.sh"

small='relative error [0-9.]+e-(09|[1-9][0-9])'
expect 0 "900 unknowns on 1 ranks: .* $small" "$ranks" 1 "$program" 30
expect 0 "400 unknowns on 3 ranks: .* $small" "$ranks" 3 "$program" 20
expect 0 "100 unknowns on 2 ranks: .* $small" "$ranks" --tcp 2 "$program" 10
expect 2 'at least the number of ranks' "$ranks" 2 "$program" 1
