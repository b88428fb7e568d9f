# shellcheck shell=bash
# A Debian 13 host with systemd and cgroup v2. Emulated with `-cpu max`, it has a /dev/kvm that really works.

make_kvm_host() {
  local out=$1 root=$2/root units
  debian_root "$root" --include=systemd,systemd-sysv,udev,dbus,kmod,mount,linux-image-cloud-amd64,nodejs,iproute2,procps
  units=$root/etc/systemd/system

  # Each connection to port 7000 sends a script, as one line of base64, and gets its exit code and then its output.
  cat >"$root/usr/local/bin/run-script" <<'SCRIPT'
#!/bin/bash
read -r line
output=$(mktemp)
bash -c "$(base64 -d <<<"$line")" </dev/null >"$output" 2>&1
echo $?
cat "$output"
SCRIPT
  chmod +x "$root/usr/local/bin/run-script"
  printf '[Socket]\nListenStream=7000\nAccept=yes\n' >"$units/script.socket"
  printf '[Unit]\nCollectMode=inactive-or-failed\n[Service]\nExecStart=/usr/local/bin/run-script\nStandardInput=socket\nKillMode=process\nTasksMax=infinity\n' \
    >"$units/script@.service"
  cat >"$units/test-host.service" <<'UNIT'
[Unit]
Wants=script.socket
[Service]
Type=oneshot
ExecStart=bash -c 'modprobe --all kvm_amd virtio_net && mount /dev/vdb /srv && ip address add 10.0.2.15/24 dev eth0 && ip link set eth0 up'
UNIT
  mkdir -p "$units/multi-user.target.wants"
  ln -s ../test-host.service "$units/multi-user.target.wants/"
  echo nested >"$root/etc/hostname"
  # Or the first boot would spend its time on presets.
  echo 0123456789abcdef0123456789abcdef >"$root/etc/machine-id"

  cp "$root"/boot/vmlinuz-* "$out/vmlinuz"
  cp "$root"/boot/initrd.img-* "$out/initrd"
  mkfs.ext4 -q -d "$root" "$out/root.ext4" 1500M
}
