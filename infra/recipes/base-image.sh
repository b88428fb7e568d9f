# shellcheck shell=bash
# The `base` image: a read-only ext4 file system, and the defaults for commands that run in it.

make_base_image() {
  local out=$1 root=$2/root size_mb
  debian_root "$root" --include=apt,passwd,bash,ca-certificates,curl,git,sudo,procps,iproute2,less,netbase,xz-utils \
    --include=python3,python3-pip,python3-venv,python-is-python3,nodejs,npm

  chroot "$root" useradd --create-home --uid 1000 --shell /bin/bash user
  echo 'user ALL=(ALL) NOPASSWD: ALL' >"$root/etc/sudoers.d/user"
  chmod 440 "$root/etc/sudoers.d/user"
  # A sandbox is its own virtual environment, so a plain `pip install` should work.
  rm "$root"/usr/lib/python3*/EXTERNALLY-MANAGED
  printf '[global]\nroot-user-action = ignore\ndisable-pip-version-check = true\n' >"$root/etc/pip.conf"
  # mmdebstrap copies these from the host, which a sandbox must know nothing of.
  rm -f "$root"/etc/{hostname,resolv.conf,machine-id} "$root/etc/apt/apt.conf.d/99mmdebstrap"

  size_mb=$(du --summarize --block-size=1M "$root" | cut -f1)
  # The guest's kernel and the host's both mount this, so its features are named rather than left to the host's defaults.
  mkfs.ext4 -q -b 4096 -m 0 -O none,extent,ext_attr,dir_index,filetype,flex_bg,sparse_super,large_file,huge_file,dir_nlink \
    -I 256 -N $(($(find "$root" | wc -l) + 1024)) -d "$root" "$out/rootfs.ext4" "$((size_mb * 11 / 10 + 32))M"
  chmod 444 "$out/rootfs.ext4"
  cat >"$out/image.json" <<'JSON'
{
  "format": 1,
  "user": "root",
  "env": { "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "LANG": "C.UTF-8" },
  "warmUp": "python3 -c 'import json'; node -e 0"
}
JSON
}
