# shellcheck shell=bash
# Sourced by the tests that end by checking what a program does when it is denied access.

# bind_by_permissions FILE: sets the array `bound` to a command under which FILE, of mode 0, cannot be read. If there is
# none, ends the test as skipped.
bind_by_permissions() {
  # Permissions bind root only once it gives up the capabilities that override them.
  local overrides=-dac_override,-dac_read_search
  bound=(env)
  [[ $EUID != 0 ]] || bound=(setpriv "--bounding-set=$overrides" "--inh-caps=$overrides")
  if ! "${bound[@]}" test ! -r "$1"; then
    echo 'All else passed, but no file can be made unreadable here.'
    exit 77
  fi
}
