# shellcheck shell=bash disable=SC2016 # mmdebstrap expands the hooks.
# The runtime root: the programs that a node runs, at one version on every host. It is also what a jail is made of.

make_runtime() {
  local out=$1
  # The seccomp allow-list comes from a package whose dependencies we have no use for, so only that file is taken.
  debian_root "$out" \
    --include=qemu-system-x86,qemu-utils,runc,nftables,conntrack,iproute2,e2fsprogs,libarchive13t64,zstd,redis-server,nats-server \
    --customize-hook='cd "$1/tmp" && APT_CONFIG=$MMDEBSTRAP_APT_CONFIG apt-get download golang-github-containers-common &&
      dpkg-deb --fsys-tarfile ./*.deb | tar -x -C "$1" ./usr/share/containers/seccomp.json'
  find "$out" -mindepth 1 -maxdepth 1 ! -name usr -exec rm -rf --one-file-system {} +
  find "$out" -type f -perm /6000 -exec chmod ug-s {} +
}
