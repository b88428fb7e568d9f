# shellcheck shell=bash
# Debian 13's Node and npm, for hosts whose own are missing or too old.
#
# Debian's build loads part of its standard library from /usr/share/nodejs, which on the host belongs to the host's own
# packages. So that path is rewritten, in place, to another of the same length, where link_node puts a symlink.

node_link=/opt/kilnbox-node

make_node() {
  local out=$1 root=$2/root
  local libraries=$node_link/.root/lib/x86_64-linux-gnu
  debian_root "$root" --include=nodejs,npm,patchelf
  chroot "$root" patchelf --set-interpreter "$libraries/ld-linux-x86-64.so.2" --force-rpath --set-rpath "$libraries" /usr/bin/node
  LC_ALL=C sed -i --follow-symlinks "s|/usr/share/nodejs|$node_link|g" "$root"/usr/lib/x86_64-linux-gnu/libnode.so.*
  mv "$root/usr" "$out/usr"
  ln -s ../.. "$out/usr/share/nodejs/.root"
  mkdir "$out/bin"
  ln -s ../usr/bin/{node,npm,npx} "$out/bin/"
}

link_node() {
  [[ $node_link -ef $1/usr/share/nodejs ]] || ln -sfn "$1/usr/share/nodejs" "$node_link"
  export PATH=$1/bin:$PATH
}
