# shellcheck shell=bash
# Debian 13's Go, for hosts without a new enough one. Its programs are static, so they run from anywhere.

make_go() {
  local out=$1 root=$2/root
  debian_root "$root" --include=golang-go
  cp --recursive --dereference "$root/usr/lib/go/." "$out"
}
