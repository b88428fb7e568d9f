# shellcheck shell=bash disable=SC2154 # $cache and $top come from common.sh and the launcher.
# Makes what a node needs (toolchain, kernel, image, Go programs) and keeps it in the cache.
#
# An asset is a folder, $cache/KIND/DIGEST, named by its content and never changed. $cache/refs maps the hash of a recipe
# to the folder that it made. Work happens in $cache/work-KIND and is published by a rename, so an interrupt leaves
# nothing half made where it could be used. Assets of different kinds can be made at once.

# A file that is as old as the update in progress, if there is one.
update_stamp=
# Set once this process has the tools that every recipe needs.
prepared=

require_supported_host() {
  local needs="A local cluster needs root on x86-64 Debian 12, Debian 13 or Ubuntu 24.04."
  local instead="To use a cluster that runs elsewhere, set KILNBOX_URL and KILNBOX_API_KEY."
  [[ $(uname -sm) == "Linux x86_64" ]] || fail "this is $(uname -sm). $needs $instead"
  ((EUID == 0)) || fail "you are not root. $needs Run this again with sudo. $instead"
  local release
  # shellcheck source=/dev/null
  release=$(. /etc/os-release && echo "${ID:-unknown} ${VERSION_ID:-unknown}") || release="an unknown system"
  case $release in
    "debian 12" | "debian 13" | "ubuntu 24.04") ;;
    *) fail "this is $release. $needs $instead" ;;
  esac
}

apt_install() {
  # One broken third-party source must not stop us; a missing package still fails below.
  apt-get update || true
  DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends -o DPkg::Lock::Timeout=300 "$@"
}

require_bootstrap_tools() {
  if ! type -P mmdebstrap >/dev/null || ! type -P mkfs.ext4 >/dev/null || ! type -P xz >/dev/null ||
    ! type -P cpio >/dev/null || [[ ! -e /usr/share/keyrings/debian-archive-keyring.gpg ]]; then
    step "Installing mmdebstrap" apt_install mmdebstrap debian-archive-keyring ca-certificates e2fsprogs xz-utils cpio
  fi
}

# Prints apt's sources, a line each. With no mirror named it prints none, and mmdebstrap takes Debian's own, with security updates.
debian_sources() {
  local mirror=${KILNBOX_DEBIAN_MIRROR:-} security=${KILNBOX_DEBIAN_SECURITY_MIRROR:-}
  [[ $mirror || $security ]] || return 0
  mirror=${mirror:-http://deb.debian.org/debian}
  # Mirrors keep the security archive beside the main one, as /debian-security is beside /debian.
  security=${security:-${mirror%/}-security}
  echo "$mirror"
  [[ $security == none ]] || echo "deb $security trixie-security main"
}

# A mirror need not have the security archive beside it. Set-up then goes on without, and says so. An update is for nothing else.
check_security_mirror() {
  [[ ${KILNBOX_DEBIAN_MIRROR:-} && -z ${KILNBOX_DEBIAN_SECURITY_MIRROR:-} && -z $update_stamp ]] || return 0
  local guess=${KILNBOX_DEBIAN_MIRROR%/}-security dir
  dir=$(mktemp -d)
  if ! /usr/lib/apt/apt-helper download-file "$guess/dists/trixie-security/InRelease" "$dir/index" &>/dev/null; then
    echo "kilnbox: warning: $guess can't be read, so set-up goes without security updates. To get them," \
      "set KILNBOX_DEBIAN_SECURITY_MIRROR to a mirror of Debian's security archive, and run: kilnbox host update" >&2
    KILNBOX_DEBIAN_SECURITY_MIRROR=none
  fi
  rm -r "$dir"
}

# debian_root DIR OPTION...: a Debian 13 tree. Its mounts are in a namespace of their own, so they end with it.
debian_root() {
  local dir=$1 mirrors
  shift
  mapfile -t mirrors < <(debian_sources)
  unshare --mount --propagation private mmdebstrap --mode=root --variant=essential \
    --dpkgopt=force-unsafe-io --keyring=/usr/share/keyrings/debian-archive-keyring.gpg \
    --dpkgopt='path-exclude=/usr/share/man/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
    --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-include=/usr/share/doc/*/copyright' \
    "$@" trixie "$dir" "${mirrors[@]}" && return
  ((${#mirrors[@]} < 2)) || echo "If trixie-security is what could not be fetched, set KILNBOX_DEBIAN_SECURITY_MIRROR to the" \
    "URL of a mirror of Debian's security archive, or to none to go without security updates."
  return 1
}

publish() {
  local kind=$1 ref=$2 make=$3 work=$cache/work-$1 digest
  umask 022
  # A node agent may have started this, and the kernel should not spare a build as it spares the agent.
  (($(</proc/self/oom_score_adj) >= 0)) || echo 0 >/proc/self/oom_score_adj
  rm -rf --one-file-system "$work"
  mkdir -p "$work/out" "$cache/$kind" "$cache/refs"
  "$make" "$work/out" "$work"
  digest=$(tar --create --sort=name --mtime=@0 --numeric-owner -C "$work/out" . | sha256sum | cut -c1-32)
  sync --file-system "$work"
  [[ -d $cache/$kind/$digest ]] || mv -T "$work/out" "$cache/$kind/$digest"
  # The folder's date says when its packages were last fetched.
  touch "$cache/$kind/$digest"
  ln -sfn "../$kind/$digest" "$ref"
  rm -rf --one-file-system "$work"
}

# is_made REF: during an update, what was made before the update began doesn't count.
is_made() {
  [[ -d $1 && ! ($update_stamp && $1 -ot $update_stamp) ]]
}

# take_lock FILE: holds it as descriptor 9, in place of any lock that was there.
take_lock() {
  exec 9>"$1"
  flock --nonblock 9 || step "Waiting for another set-up" flock 9
}

# Once only, or the steps that one set-up runs side by side would wait for each other here.
prepare_setup() {
  [[ -z $prepared ]] || return 0
  require_supported_host
  # The services aren't root, and may run the Node that is kept here.
  (umask 022 && mkdir -p "$cache")
  take_lock "$cache/setup.lock"
  require_bootstrap_tools
  exec 9>&-
  prepared=yes
}

# asset KIND TITLE FUNCTION INPUT...: sets $made to the asset's folder. If the inputs are new, FUNCTION OUT SCRATCH makes it.
asset() {
  local kind=$1 title=$2 make=$3 ref
  shift 3
  ref=$cache/refs/$kind-$(hash_of "$@")
  if ! is_made "$ref"; then
    prepare_setup
    take_lock "$cache/setup-$kind.lock"
    if ! is_made "$ref"; then
      check_security_mirror
      step "$title" publish "$kind" "$ref" "$make"
    fi
    exec 9>&-
  fi
  made=$(readlink -f "$ref")
}

# recipe NAME TITLE INPUT...: the asset that infra/recipes/NAME.sh describes.
recipe() {
  local name=$1 title=$2 file=$top/infra/recipes/$1.sh
  shift 2
  # shellcheck source=/dev/null
  . "$file"
  asset "$name" "$title" "make_${name//-/_}" "$file" "$@"
}

provide_node() {
  has_node && type -P npm >/dev/null && return
  [[ $(uname -sm) == "Linux x86_64" ]] || fail "Kilnbox needs Node 20.19 or newer, with npm. Install it, and run this again."
  if ((EUID != 0)); then
    # Only root can fetch a Node, but anyone can run the one that root fetched.
    # shellcheck source=/dev/null
    . "$top/infra/recipes/node.sh"
    PATH=$(readlink -f "$node_link/.root/..")/bin:$PATH && has_node && return
    fail "Kilnbox needs Node 20.19 or newer, with npm. Install it, or run this once with sudo to have it fetched."
  fi
  recipe node "Fetching Node"
  link_node "$made"
}

provide_go() {
  local version
  version=$(GOTOOLCHAIN=local go env GOVERSION 2>/dev/null) && at_least "${version#go}" 1.24 && return
  recipe go "Fetching Go"
  export PATH=$made/bin:$PATH GOROOT=$made
}

# Sets $runtime, $kernel and $programs.
provide_all_but_image() {
  local inputs
  mapfile -t inputs < <(find "$top"/node-agent/{go.mod,go.sum,guest,jail} -type f ! -name '*_test.go' | LC_ALL=C sort)
  recipe runtime "Fetching QEMU, runc, nftables, Redis and NATS"
  runtime=$made
  recipe kernel "Fetching the guest kernel"
  kernel=$made
  inputs+=("$kernel/release" "$top/infra/recipes/kernel.sh")
  # Go is looked for only when there is something to compile.
  is_made "$cache/refs/programs-$(hash_of "$top/infra/recipes/programs.sh" "${inputs[@]}")" || provide_go
  recipe programs "Compiling the guest agent and the jail" "${inputs[@]}"
  programs=$made
}

# Prints the cache, the toolchain, the kernel, the base image and the programs.
provide_assets() {
  local runtime kernel programs title="Building the base image"
  if ! is_made "$cache/refs/base-image-$(hash_of "$top/infra/recipes/base-image.sh")"; then
    prepare_setup
    # The image takes as long as the rest together, so they are made side by side. Its progress is shown once the rest is done.
    recipe base-image "$title, begun beside the steps above" 2>&1 | {
      provide_all_but_image </dev/null
      cat >&2
    }
  fi
  provide_all_but_image
  recipe base-image "$title"
  printf '%s\n' "$(readlink -f "$cache")" "$runtime" "$kernel" "$made" "$programs"
}

# Prints the folder of gVisor's runsc.
provide_runsc() {
  is_made "$cache/refs/runsc-$(hash_of "$top/infra/recipes/runsc.sh")" || provide_go
  recipe runsc "Fetching and compiling gVisor, which takes a few minutes, once"
  echo "$made"
}

# pack_image ROOT OUT
pack_image() {
  local root=$1 out=$2 size_mb
  size_mb=$(du --summarize --block-size=1M "$root" | cut -f1)
  rm -f "$root/etc/dpkg/dpkg.cfg.d/99mmdebstrap"
  # The guest's kernel and the host's both mount this, so its features are named rather than left to the host's defaults.
  mkfs.ext4 -q -b 4096 -m 0 -O none,extent,ext_attr,dir_index,filetype,flex_bg,sparse_super,large_file,huge_file,dir_nlink \
    -I 256 -N $(($(find "$root" | wc -l) + 1024)) -d "$root" "$out/rootfs.ext4" "$((size_mb * 11 / 10 + 32))M"
  chmod 444 "$out/rootfs.ext4"
}

# extend_image IMAGE SCRATCH PACKAGES COMMAND: leaves the image's tree in SCRATCH/root, with the packages installed and the command run.
extend_image() {
  mkdir "$2/root" "$2/base"
  # shellcheck disable=SC2016 # The inner shell expands its own script.
  unshare --mount --propagation private bash -ec '
    mount -o loop,ro "$0/rootfs.ext4" "$1/base"
    cp -a "$1/base/." "$1/root"
    cd "$1/root"
    mount -t proc proc proc
    cp -L /etc/resolv.conf etc/
    # The way that this host reaches its mirror.
    apt-config dump Acquire::http::Proxy >etc/apt/apt.conf.d/99host
    # No package may start its service on this host.
    printf "#!/bin/sh\nexit 101\n" | install /dev/stdin usr/sbin/policy-rc.d
    chroot . env -i PATH=/usr/sbin:/usr/bin HOME=/root DEBIAN_FRONTEND=noninteractive ${http_proxy:+http_proxy="$http_proxy"} sh -ec "
      apt-get update
      apt-get install -y --no-install-recommends -o Dpkg::Options::=--force-unsafe-io $2
      apt-get clean
      $3"
    rm -r etc/resolv.conf etc/apt/apt.conf.d/99host usr/sbin/policy-rc.d var/lib/apt/lists/*' "$@"
}

# install_wheels ROOT PACKAGE...: for what Debian lacks, from its makers' own builds. None of their code is run.
install_wheels() {
  local root=$1 name settings=()
  shift
  for name in PIP_INDEX_URL PIP_TRUSTED_HOST {http,https,no}_proxy {HTTP,HTTPS,NO}_PROXY; do settings+=(${!name:+"$name=${!name}"}); done
  # shellcheck disable=SC2016 # The inner shell expands its own script.
  unshare --mount --propagation private bash -ec '
    cd "$0"
    # The way that this host reaches the index: its resolver, the certificates that it trusts, and its settings for pip.
    mount -t tmpfs tmpfs run
    mount -t tmpfs tmpfs tmp
    cp -a etc run/etc
    for file in resolv.conf hosts pip.conf ssl/certs/ca-certificates.crt; do
      [[ ! -e /etc/$file ]] || cp -L --remove-destination "/etc/$file" "run/etc/$file"
    done
    mount --bind run/etc etc
    chroot . env -i PATH=/usr/sbin:/usr/bin PIP_CERT=/etc/ssl/certs/ca-certificates.crt "$@"' \
    "$root" "${settings[@]}" pip install --only-binary :all: --no-deps --no-cache-dir "$@" && return
  echo "If Python's package index can't be reached from here, set PIP_INDEX_URL to a mirror of it."
  return 1
}

# provide_image NAME: prints the folder of an image that is built on first use.
provide_image() {
  local base name agent_packages names=("$1") inputs=("$top/infra/recipes/base-image.sh")
  if [[ $1 == desktop ]]; then names=(browser desktop); fi
  if [[ ${names[0]} == browser ]]; then
    mapfile -t -O 1 inputs < <(find "$top/node-agent/desktop" -type f ! -name '*.pyc' | LC_ALL=C sort)
    inputs+=("$top/infra/recipes/browser.sh")
  fi
  if [[ $1 == agents ]]; then
    provide_node
    recipe agent-packages "Fetching the coding agents" <(echo "${KILNBOX_AGENT_PACKAGES:-}")
    agent_packages=$made
    inputs+=("$top"/infra/recipes/{agents.json,agent-packages.sh} "$agent_packages/package.json")
  fi
  recipe base-image "Building the base image"
  for name in "${names[@]}"; do
    # shellcheck disable=SC2034 # The recipe reads it.
    base=$made
    recipe "$name" "Building the $name image" "${inputs[@]}"
  done
  echo "$made"
}

# Makes again, from Debian's newest packages, all that this host has used. Each ref moves only once its new folder is whole.
# The old folders stay, since sandboxes and snapshots rest on them.
provide_updates() {
  local image
  update_stamp=$(mktemp)
  trap 'rm -f "$update_stamp"' EXIT
  provide_assets >/dev/null
  for image in code-interpreter docker builder browser desktop agents; do
    if compgen -G "$cache/refs/$image-*" >/dev/null; then provide_image "$image" >/dev/null; fi
  done
  if compgen -G "$cache/refs/node-*" >/dev/null; then
    recipe node "Fetching Node"
    if [[ -L $node_link ]]; then link_node "$made"; fi
  fi
}
