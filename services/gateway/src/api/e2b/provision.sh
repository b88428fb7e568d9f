# shellcheck shell=sh
# The first step of a template that starts from a registry's image. It adds what E2B's clients take for granted.
missing=
for program in bash sudo curl git ss pgrep; do command -v "$program" >/dev/null || missing="$missing $program"; done
if [ -n "$missing" ]; then
  if command -v apt-get >/dev/null; then
    apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends bash sudo curl git iproute2 procps ca-certificates
  elif command -v apk >/dev/null; then
    apk add --no-cache bash sudo curl git iproute2 procps
  elif command -v dnf >/dev/null; then
    dnf install -y bash sudo curl git iproute procps-ng
  elif command -v pacman >/dev/null; then
    pacman -Sy --noconfirm --needed bash sudo curl git iproute2 procps-ng
  else
    false
  fi || echo "These aren't in the image, and couldn't be installed:$missing"
fi
set -e
[ -x /bin/bash ] || { echo "E2B's clients need /bin/bash. Start from an image that has it." && exit 1; }
if ! grep -q '^user:' /etc/passwd; then
  id=1000
  while grep -q "^[^:]*:[^:]*:$id:" /etc/passwd /etc/group; do id=$((id + 1)); done
  echo "user:x:$id:$id::/home/user:/bin/bash" >>/etc/passwd
  grep -q '^user:' /etc/group || echo "user:x:$id:" >>/etc/group
  [ ! -e /etc/shadow ] || echo 'user:*:::::::' >>/etc/shadow
fi
# Steps and terminals run login shells, which would lose the image's PATH.
# shellcheck disable=SC2016 # The profile expands it.
[ ! -f /etc/profile ] || sed -i 's|^\( *\(export \)\?PATH=\)"\?\(/usr/[^"$]*\)"\?$|\1"${PATH:-\3}"|' /etc/profile
mkdir -p /home/user /etc/sudoers.d
chown user:user /home/user
echo 'user ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/user
