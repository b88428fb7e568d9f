# shellcheck shell=bash disable=SC2154 # $top, $cache and $kernel come from the caller.
# The two Go programs, and the initramfs that holds the guest agent and the kernel's modules.

make_programs() {
  local out=$1 initramfs=$2/initramfs name
  for name in guest jail; do
    CGO_ENABLED=0 GOTOOLCHAIN=local GOFLAGS='' GOCACHE=${GOCACHE:-$cache/go-build} GOPATH=${GOPATH:-$cache/go} \
      go build -C "$top/node-agent" -trimpath -modcacherw -buildvcs=false -ldflags='-s -w' -o "$out/kilnbox-$name" "./$name"
  done
  mkdir "$initramfs"
  cp "$out/kilnbox-guest" "$initramfs/init"
  cp -r "$kernel"/{modules,optional} "$initramfs/"
  (cd "$initramfs" && find . -exec touch -d @0 {} + && find . | sort | cpio --create --format=newc --reproducible) >"$out/initramfs"
}
