# shellcheck shell=bash
# R can open a pipe by its name but not a socket, so two copies of cat stand between it and descriptor 3.
type -P R >/dev/null || { echo "R isn't installed. Build an image that has it, such as with Debian's r-base-core." && exit 127; }
exec R --no-echo --no-save --no-restore 4< <(trap '' INT && exec cat <&3) 5> >(trap '' INT && exec cat >&3) 3>&-
