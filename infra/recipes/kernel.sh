# shellcheck shell=bash
# The guest kernel, Debian's cloud flavour, with the modules that the guest agent loads, numbered in loading order.

make_kernel() {
  local out=$1 root=$2/root release count=10 module
  # The stand-in keeps the package from building an initramfs that nothing would use.
  debian_root "$root" --include=linux-image-cloud-amd64 \
    --essential-hook="chroot $root dpkg-divert --rename /usr/sbin/update-initramfs && ln -s ../bin/true $root/usr/sbin/update-initramfs"
  release=$(basename "$root"/usr/lib/modules/*)
  echo "$release" >"$out/release"
  install -m 644 "$root/boot/vmlinuz-$release" "$out/vmlinuz"
  mkdir "$out/modules"
  chroot "$root" modprobe --set-version "$release" --show-depends --all \
    virtio_mmio virtio_blk virtio_net virtio_console ext4 crc32c_generic overlay tcp_diag >"$2/order"
  while read -r module; do
    count=$((count + 1))
    xz --decompress --stdout "$root$module" >"$out/modules/$count-$(basename "$module" .xz)"
  done < <(awk '$1 == "insmod" && !seen[$2]++ { print $2 }' "$2/order")
}
