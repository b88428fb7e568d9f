#!/usr/bin/env bash
# bundle.sh pack DIR ENTRY TAR... -- ZSTD...     writes a compressed archive of DIR/ENTRY, and yields the CPU to sandboxes
# bundle.sh unpack DIR RENAME TAR... -- ZSTD...  unpacks one into DIR, and renames its entries by the sed expression RENAME
set -o pipefail
action=$1 dir=$2 entry=$3 tar=()
shift 3
while [[ $1 != -- ]]; do tar+=("$1") && shift; done
zstd=("${@:2}")
if [[ $action == pack ]]; then
  nice "${tar[@]}" --create --sparse --numeric-owner --sort=name --directory="$dir" -- "$entry" | nice "${zstd[@]}" -1 --quiet
else
  "${zstd[@]}" --decompress --quiet |
    "${tar[@]}" --extract --numeric-owner --same-permissions --directory="$dir" --transform="$entry"
fi
