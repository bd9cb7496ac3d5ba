#!/usr/bin/env bash
# usage: scripts/ranks.sh [--memory | --tcp] RANKS [MPIRUN_OPTION...] PROGRAM [ARGUMENT...]
#
# Starts ranks on this machine only, over shared memory or the loopback interface. The first mpirun on the PATH must
# belong to the program's MPI, which may be Open MPI 4 or 5, or MPICH.
set -euo pipefail
transport=memory
case ${1-} in
  --memory | --tcp) transport=${1#--} && shift ;;
esac
if (($# < 2)); then
  sed -n '2,5s/^# \?//p' "$0" >&2
  exit 2
fi

# open_mpi SHARED_MEMORY_BTL TCP_OSC
open_mpi() {
  options+=(--oversubscribe --bind-to none --mca pml ob1)
  [[ $(id -u) != 0 ]] || options+=(--allow-run-as-root)
  case $transport in
    memory) options+=(--mca btl "self,$1" --mca osc sm) ;;
    tcp) options+=(--mca btl 'self,tcp' --mca btl_tcp_if_include lo --mca osc "$2") ;;
  esac
}

# MPICH starts its network library even if it needs only shared memory, so both that it may have are kept to loopback.
mpich() {
  options+=(-launcher fork -hosts 127.0.0.1 -localhost 127.0.0.1 -bind-to none)
  export FI_PROVIDER=tcp FI_TCP_IFACE=lo UCX_NET_DEVICES=lo
  case $transport in
    memory) export UCX_TLS=self,sm ;;
    tcp) export UCX_TLS=self,tcp MPIR_CVAR_NOLOCAL=1 ;;
  esac
}

options=()
version=$(mpirun --version)
case $version in
  *HYDRA*) mpich ;;
  *'(Open'*') '[1-4].*)
    open_mpi vader pt2pt
    options+=(--mca oob_tcp_if_include lo)
    ;;
  *'(Open'*)
    # This launcher refuses to be given only the loopback interface, but reaches local ranks through it anyway.
    open_mpi sm rdma
    ;;
  *)
    echo "$0: this mpirun is neither Open MPI's nor MPICH's: ${version%%$'\n'*}" >&2
    exit 2
    ;;
esac
exec mpirun "${options[@]}" -n "$@"
