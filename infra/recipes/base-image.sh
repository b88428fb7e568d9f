# shellcheck shell=bash
# The `base` image: a read-only ext4 file system, and the defaults for commands that run in it.

make_base_image() {
  local out=$1 root=$2/root
  debian_root "$root" --include=apt,passwd,adduser,bash,ca-certificates,sudo,procps,psmisc,lsof,kmod,mount,fuse3,tzdata,netbase \
    --include=curl,wget,openssh-client,rsync,iproute2,iputils-ping,netcat-openbsd,gpg \
    --include=git,less,vim-tiny,tmux,jq,ripgrep,file,tree,sqlite3,zip,unzip,xz-utils,bzip2,zstd \
    --include=gcc,g++,libc6-dev,make,patch,pkgconf,nodejs,npm,esbuild \
    --include=python3,python3-dev,python3-pip,python3-venv,python-is-python3,python3-ipykernel

  chroot "$root" useradd --create-home --uid 1000 --shell /bin/bash user
  echo 'user ALL=(ALL) NOPASSWD: ALL' >"$root/etc/sudoers.d/user"
  chmod 440 "$root/etc/sudoers.d/user"
  # A login shell keeps the PATH that it was given.
  # shellcheck disable=SC2016 # The profile expands it.
  sed --in-place --regexp-extended 's|^( *PATH=)"(.*)"$|\1"${PATH:-\2}"|' "$root/etc/profile"
  open_python "$root"
  install_wheels "$root" uv
  # What `user` installs with pip or npm then lands on everyone's PATH, as root's does. That user has sudo in any case.
  mkdir -p "$root/usr/local/lib/node_modules"
  find "$root/usr/local" -type d -exec chgrp 1000 {} + -exec chmod g+w {} +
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

# A sandbox is its own virtual environment, so a plain `pip install` should work, whatever apt has installed or installs later.
open_python() {
  local root=$1 marker
  marker=$(cd "$root" && echo usr/lib/python3*/EXTERNALLY-MANAGED)
  chroot "$root" dpkg-divert --rename --divert "/$marker.off" "/$marker"
  printf '[global]\nroot-user-action = ignore\ndisable-pip-version-check = true\n' >"$root/etc/pip.conf"
  install /dev/stdin "$root/usr/lib/python3/add-records" <<'SCRIPT'
#!/bin/sh
# pip won't upgrade a package that has no list of its files, as Debian's haven't. With an empty list, it leaves Debian's copy alone,
# and installs the new one in /usr/local, which comes first.
for info in /usr/lib/python3/dist-packages/*.dist-info; do
  if [ -e "$info/METADATA" ]; then : >>"$info/RECORD"; else rm -rf "$info"; fi
done
SCRIPT
  chroot "$root" /usr/lib/python3/add-records
  echo 'DPkg::Post-Invoke { "/usr/lib/python3/add-records || true"; };' >"$root/etc/apt/apt.conf.d/80python-records"
}
