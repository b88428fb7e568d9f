# shellcheck shell=bash
# The guest kernel, Debian's cloud flavour, with the modules that the guest agent loads, numbered in loading order,
# and those that modprobe loads when they are needed.

make_kernel() {
  local out=$1 root=$2/root release count=100 module folder=modules
  # The stand-in keeps the package from building an initramfs that nothing would use.
  debian_root "$root" --include=linux-image-cloud-amd64,zstd \
    --essential-hook="chroot $root dpkg-divert --rename /usr/sbin/update-initramfs && ln -s ../bin/true $root/usr/sbin/update-initramfs"
  release=$(basename "$root"/usr/lib/modules/*)
  echo "$release" >"$out/release"
  install -m 644 "$root/boot/vmlinuz-$release" "$out/vmlinuz"
  unpack_kernel "$root" "$out/vmlinuz" >"$out/vmlinux"
  mkdir -p "$out"/modules/{engines,vsock,nested}
  {
    chroot "$root" modprobe --set-version "$release" --show-depends --all \
      virtio_mmio virtio_blk virtio_net virtio_console ext4 crc32c_generic overlay tcp_diag fuse
    # What Docker and its like need. Only the images that may run one wait for these to load.
    echo "insmod engines"
    chroot "$root" modprobe --set-version "$release" --show-depends --all \
      bridge br_netfilter veth tun loop nf_conntrack_netlink nft_compat nft_chain_nat nft_ct nft_nat nft_masq nft_fib_inet \
      iptable_nat iptable_filter iptable_raw ipt_REJECT xt_MASQUERADE xt_addrtype xt_comment xt_conntrack xt_mark xt_multiport \
      xt_nat xt_tcpudp
    echo "insmod vsock"
    chroot "$root" modprobe --set-version "$release" --show-depends vmw_vsock_virtio_transport
    echo "insmod nested"
    chroot "$root" modprobe --set-version "$release" --show-depends --all kvm_intel kvm_amd
  } >"$2/order"
  while read -r module; do
    [[ $module == /* ]] || { folder=modules/$module && continue; }
    count=$((count + 1))
    xz --decompress --stdout "$root$module" >"$out/$folder/$count-$(basename "$module" .xz)"
  done < <(awk '$1 == "insmod" && !seen[$2]++ { print $2 }' "$2/order")
  keep_optional_modules "$root" "$release" "$out/optional"
}

# Prints the ELF file inside a bzImage, which is what Firecracker boots. The offsets are those of Linux's x86 boot protocol.
unpack_kernel() {
  local root=$1 image=$2 sectors offset length
  sectors=$(od --address-radix=n --format=u1 --skip-bytes=0x1f1 --read-bytes=1 "$image")
  read -r offset length < <(od --address-radix=n --format=u4 --skip-bytes=0x248 --read-bytes=8 "$image")
  # The payload ends with four bytes that give its size.
  dd if="$image" iflag=skip_bytes,count_bytes skip=$(((sectors + 1) * 512 + offset)) count=$((length - 4)) bs=1M status=none |
    chroot "$root" zstd --decompress
}

# What VPN clients, firewalls, traffic shaping, disk images and other CPUs' programs need. Each takes some of every guest's memory.
keep_optional_modules() {
  local root=$1 release=$2 folder=usr/lib/modules/$2 names
  mapfile -t names < <(find "$root/$folder"/kernel/net/{netfilter,ipv4/netfilter,ipv6/netfilter} -name '*.ko.xz' -printf '%f\n' |
    grep --extended-regexp '^(nft_|nf_tables|xt_|ip6?t_|ip6?table_|ip_set)' | sed 's/\..*//')
  names+=(tun wireguard veth bridge br_netfilter dummy vxlan macvlan ipvlan 8021q nf_conntrack_netlink xfrm_user esp4 af_key
    sch_netem sch_tbf sch_htb sch_ingress sch_prio cls_u32 act_mirred ifb tcp_bbr udp_diag unix_diag netlink_diag af_packet_diag
    loop squashfs isofs vfat nls_cp437 nls_ascii nls_utf8 dm_crypt xts binfmt_misc overlay fuse)
  chroot "$root" modprobe --set-version "$release" --show-depends --all "${names[@]}" |
    awk '$1 == "insmod" { sub(".*/kernel/", "kernel/", $2); print $2 }' | sort --unique >"$root/wanted"
  mkdir -p "$root/kept/lib/modules/$release"
  (cd "$root/$folder" && xargs cp --parents --target-directory "$root/kept/lib/modules/$release" modules.builtin* modules.order <"$root/wanted")
  chroot "$root" depmod --basedir /kept "$release"
  mv "$root/kept/lib/modules/$release" "$3"
}
