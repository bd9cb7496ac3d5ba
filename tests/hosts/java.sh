#!/usr/bin/env bash
# shellcheck source=tests/hosts/common.sh
source "$(dirname "$0")/common.sh"
needs javac -version
needs grep -q Java_Callbacks_forEach "$program"

javac -d . "$here/Callbacks.java"
SPDAG_WORKERS=4 java -cp . Callbacks "$program"
