# shellcheck shell=bash
# The `builder` image, in whose sandboxes other images are fetched, built and unpacked.

make_builder() {
  local out=$1 root=$2/root
  debian_root "$root" --include=ca-certificates,buildah,crun,netavark,skopeo,umoci,gzip,bzip2,xz-utils,zstd,mawk,mount
  echo 'unqualified-search-registries = ["docker.io"]' >"$root/etc/containers/registries.conf"
  printf '[storage]\ndriver = "overlay"\nrunroot = "/dev/shm/containers"\ngraphroot = "/var/lib/containers/storage"\n' >"$root/etc/containers/storage.conf"
  rm -f "$root"/etc/{hostname,resolv.conf,machine-id}
  pack_image "$root" "$out"
  cat >"$out/image.json" <<'JSON'
{
  "format": 1,
  "user": "root",
  "env": { "PATH": "/usr/sbin:/usr/bin", "LANG": "C.UTF-8" },
  "plain": ["/var/lib/containers"],
  "warmUp": "buildah --version; crun --version; tar --version"
}
JSON
}
