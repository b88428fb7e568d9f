# shellcheck shell=bash disable=SC2154 # $base comes from the caller.
# The `docker` image: `base` with systemd, Docker and FUSE. Its template is saved with dockerd running.

make_docker() {
  local out=$1 root=$2/root unit
  extend_image "$base" "$2" "systemd systemd-sysv dbus docker.io docker-cli docker-buildx docker-compose fuse3 fuse-overlayfs" "adduser user docker"
  # A sandbox has no console, no devices that come and go, and no use for upkeep. Its /tmp stays on the disk.
  for unit in getty.target getty-static.service serial-getty@.service tmp.mount systemd-logind.service systemd-firstboot.service \
    systemd-machine-id-commit.service modprobe@.service ldconfig.service systemd-modules-load.service timers.target e2scrub_reap.service; do
    ln -s /dev/null "$root/etc/systemd/system/$unit"
  done
  mkdir -p "$root/etc/systemd/system.conf.d"
  printf '[Manager]\nDefaultTimeoutStartSec=5min\n' >"$root/etc/systemd/system.conf.d/patience.conf"
  # A journal on the disk is found by the machine's id, which each clone changes.
  rm -rf "$root/var/log/journal" "$root/etc/machine-id" "$root/var/lib/dbus/machine-id"
  pack_image "$root" "$out"
  node -e '
    const image = JSON.parse(fs.readFileSync(process.argv[1]));
    const machine = { engines: true, init: "/sbin/init", plain: ["/var/lib/docker", "/var/lib/containerd"] };
    console.log(JSON.stringify({ ...image, ...machine, warmUp: "docker info" }));' "$base/image.json" >"$out/image.json"
}
