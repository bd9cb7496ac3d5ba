#!/usr/bin/env bash
# Generates the reference of the public headers with Doxygen, and checks that every public name has a comment.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname -- "$(readlink -f -- "$0")")/common.sh"

usage() {
  cat <<END
usage: $0 [TREE]

Writes the reference of the public headers to $builds/reference, and prints the path of its front page.
Fails if Doxygen warns, or if a public name has no comment.

TREE holds the headers, in include and dag/include. The default is this checkout.
SPDAG_BUILD_DIR moves the output.
END
}

case ${1-} in
  -h | --help) usage && exit ;;
  -*) die "there is no option $1; try --help" ;;
esac
(($# <= 1)) || die 'there are too many arguments; try --help'
tree=${1-$root}
[[ -d $tree/include/spdag && -d $tree/dag/include ]] || die "$tree lacks include/spdag or dag/include"

for tool in doxygen xsltproc; do
  has_program "$tool" || install_missing "$tool"
  has_program "$tool" || die "the reference needs $tool, which is not on the PATH"
done

# Doxygen would leave the pages of names that have gone.
[[ ! -e $builds/reference/doxygen.css ]] || rm -r -- "$builds/reference"
mkdir -p -- "$builds/reference"
[[ -z $(ls -A -- "$builds/reference") ]] || die "$builds/reference holds files that are not a reference; move them"
SPDAG_OUTPUT=$(realpath -- "$builds/reference")
SPDAG_VERSION=$(sed -n 's/^project(spdag VERSION \([0-9.]*\).*/\1/p' "$root/CMakeLists.txt")
SPDAG_API_DIR=$root/docs/reference/api
export SPDAG_OUTPUT SPDAG_VERSION SPDAG_API_DIR

# Some warnings, such as those about the settings, leave Doxygen's status at zero. So any output is a failure.
problems=$(
  exec 2>&1
  (CDPATH='' cd -- "$tree" && doxygen "$SPDAG_API_DIR/Doxyfile") || echo 'Doxygen failed'
  { xsltproc "$SPDAG_API_DIR/uncommented.xsl" "$SPDAG_OUTPUT/xml/index.xml" || echo 'xsltproc failed'; } | sort -uV
)
rm -rf -- "$SPDAG_OUTPUT/xml"
if [[ -n $problems ]]; then
  printf '%s\n' "$problems" >&2
  die 'the reference has the problems above'
fi
echo "$SPDAG_OUTPUT/index.html"
