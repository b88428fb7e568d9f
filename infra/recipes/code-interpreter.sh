# shellcheck shell=bash disable=SC2154,SC2016 # $base comes from the caller, and the inner shell expands its own script.
# The `code-interpreter` image: `base` with numpy, pandas and matplotlib, and a Python kernel that is started ahead.

make_code_interpreter() {
  local out=$1 root=$2/root
  mkdir "$root" "$2/base"
  unshare --mount --propagation private bash -ec '
    mount -o loop,ro "$0/rootfs.ext4" "$1/base"
    cp -a "$1/base/." "$1/root"
    cd "$1/root"
    mount -t proc proc proc
    cp -L /etc/resolv.conf etc/
    # The way that this host reaches its mirror.
    apt-config dump Acquire::http::Proxy >etc/apt/apt.conf.d/99host
    chroot . env -i PATH=/usr/sbin:/usr/bin HOME=/root DEBIAN_FRONTEND=noninteractive ${http_proxy:+http_proxy="$http_proxy"} sh -ec "
      apt-get update
      apt-get install -y --no-install-recommends python3-numpy python3-pandas python3-matplotlib
      apt-get clean
      python3 -c \"import matplotlib.pyplot\""
    rm -r etc/resolv.conf etc/apt/apt.conf.d/99host var/lib/apt/lists/*' "$base" "$2"
  pack_image "$root" "$out"
  node -e '
    const image = JSON.parse(fs.readFileSync(process.argv[1]));
    const kernel = "[__import__(name) for name in (\"numpy\", \"pandas\", \"matplotlib.pyplot\")] and None";
    console.log(JSON.stringify({ ...image, kernel }));' "$base/image.json" >"$out/image.json"
}
