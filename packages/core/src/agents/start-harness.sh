# shellcheck shell=bash
# start-harness RUN_DIR: starts the harness, whose code is on stdin, and ends once it listens. Several of these may run at once.
set -eu
type -P node setpriv flock >/dev/null || exit 127
mkdir -p "$1" && cd "$1"
harness_code=$(cat)
# The lock is held for as long as a harness runs.
exec 3>lock
if flock --nonblock 3; then
  rm -f control busy
  # Only here, since a container's /dev has room for just one copy.
  printf '%s\n' "$harness_code" >harness.mjs
  setsid node harness.mjs </dev/null &>log &
fi
exec 3>&-
until [[ -S control ]]; do
  if flock --nonblock lock true; then
    tail -n 20 log
    exit 1
  fi
  sleep 0.02
done
