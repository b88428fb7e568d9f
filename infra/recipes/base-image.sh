# shellcheck shell=bash
# The `base` image: a read-only ext4 file system, and the defaults for commands that run in it.

make_base_image() {
  local out=$1 root=$2/root
  debian_root "$root" --include=apt,passwd,bash,ca-certificates,curl,git,sudo,procps,iproute2,less,netbase,xz-utils \
    --include=python3,python3-pip,python3-venv,python-is-python3,python3-ipykernel,nodejs,npm,vim-tiny,tmux

  chroot "$root" useradd --create-home --uid 1000 --shell /bin/bash user
  echo 'user ALL=(ALL) NOPASSWD: ALL' >"$root/etc/sudoers.d/user"
  chmod 440 "$root/etc/sudoers.d/user"
  # A sandbox is its own virtual environment, so a plain `pip install` should work.
  rm "$root"/usr/lib/python3*/EXTERNALLY-MANAGED
  printf '[global]\nroot-user-action = ignore\ndisable-pip-version-check = true\n' >"$root/etc/pip.conf"
  # mmdebstrap copies these from the host, which a sandbox must know nothing of.
  rm -f "$root"/etc/{hostname,resolv.conf,machine-id} "$root/etc/apt/apt.conf.d/99mmdebstrap"

  pack_image "$root" "$out"
  cat >"$out/image.json" <<'JSON'
{
  "format": 1,
  "user": "root",
  "env": { "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "LANG": "C.UTF-8" },
  "warmUp": "python3 -c 'import json'; node -e 0"
}
JSON
}
