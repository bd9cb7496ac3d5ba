#!/usr/bin/env bash
# PYTHON names another interpreter than python3.
# shellcheck source=tests/hosts/common.sh
source "$(dirname "$0")/common.sh"
needs command -v "${PYTHON:-python3}"

SPDAG_WORKERS=4 "${PYTHON:-python3}" "$here/callbacks.py" "$program"
