#!/usr/bin/env bash
# usage: scripts/ranks.sh [--memory | --tcp] RANKS [MPIRUN_OPTION...] PROGRAM [ARGUMENT...]
#
# Starts ranks on this machine only, with Open MPI, over shared memory or the loopback interface.
set -euo pipefail
transport=(--mca btl 'self,vader' --mca osc sm)
case ${1-} in
  --memory) shift ;;
  --tcp) shift && transport=(--mca btl 'self,tcp' --mca btl_tcp_if_include lo --mca osc pt2pt) ;;
esac
if (($# < 2)); then
  sed -n '2,4s/^# \?//p' "$0" >&2
  exit 2
fi
options=(--oversubscribe --bind-to none --mca pml ob1 --mca oob_tcp_if_include lo)
[[ $(id -u) != 0 ]] || options+=(--allow-run-as-root)
exec mpirun "${options[@]}" "${transport[@]}" -n "$@"
