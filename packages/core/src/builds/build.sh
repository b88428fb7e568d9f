#!/usr/bin/env bash
# Runs as root in a `builder` sandbox, and leaves in /work/out an image's tree.tar, config.json, digest and count of files.
#
#   build.sh MAX_BYTES registry REFERENCE
#   build.sh MAX_BYTES archive                      of /work/upload/main
#   build.sh MAX_BYTES dockerfile BUILDAH_OPTION... of /work/Dockerfile, with /work/upload/* for its context
set -euo pipefail
shopt -s nullglob
max_bytes=$1 source=$2
shift 2
mkdir -p /work/out /work/tmp
cd /work
export REGISTRY_AUTH_FILE=/work/auth.json TMPDIR=/work/tmp
# Or buildah would mount its folder anew, and so hide the parents that are mounted in it.
export STORAGE_OPTS=overlay.skip_mount_home=true

refuse() {
  echo "$*" >out/refusal
  echo "Error: $*"
  exit 1
}

too_large() {
  refuse "The image unpacks to more than $((max_bytes >> 20)) MB. Make it smaller, or raise maxSizeMb."
}

# Adds up the sizes in a column of its input, and fails at the first that goes past the limit.
within_limit() {
  awk -W interactive -v most="$max_bytes" -v column="$1" '{ sum += $column + 512 } sum > most { exit 1 }'
}

# A header gives its file's size, so a bomb is known before it has been inflated.
list_archives() {
  local file
  for file in "$@"; do tar --list --verbose --numeric-owner --file "$file" 2>/dev/null || true; done
}

# inspect IMAGE: leaves its name in $name.
inspect() {
  local digest platform
  skopeo inspect --no-tags --format $'{{.Digest}} {{.Os}}/{{.Architecture}} {{.Name}}\n{{range .LayersData}}{{.Size}}\n{{end}}' "$1" >facts
  read -r digest platform name <facts
  [[ $platform == linux/amd64 ]] || refuse "The image is for $platform. Give one for linux/amd64."
  tail -n +2 facts | within_limit 1 || too_large
  echo "$digest" | tee out/digest
}

# unpack IMAGE: leaves its tree in $root.
unpack() {
  local layout=fetched
  skopeo copy --retry-times 3 --remove-signatures --dest-compress-level 1 "$1" oci:fetched:image
  rm -rf upload
  within_limit 3 < <(list_archives fetched/blobs/*/*) || too_large
  # umoci doesn't read zstd.
  if [[ $(skopeo inspect --raw oci:fetched:image) == *+zstd* ]]; then
    layout=converted
    skopeo copy --quiet --dest-compress-format gzip --dest-compress-level 1 oci:fetched:image oci:converted:image
  fi
  skopeo inspect --config "oci:$layout:image" >out/config.json
  root=/work/root
  umoci raw unpack --image "$layout:image" "$root"
  rm -rf fetched converted
}

from_registry() {
  inspect "docker://$1"
  unpack "docker://$name@$(<out/digest)"
}

from_archive() {
  local image
  within_limit 3 < <(list_archives upload/main) || too_large
  tar --list --file upload/main >members || refuse "The upload isn't a tar archive. Send what \`docker save\` writes, or an OCI layout in one."
  if grep --quiet --line-regexp --extended-regexp '(\./)?manifest\.json' members; then
    image=docker-archive:upload/main
  elif grep --quiet --line-regexp --extended-regexp '(\./)?index\.json' members; then
    image=oci-archive:upload/main
  else
    refuse "The archive has no manifest.json or index.json. Send what \`docker save\` writes, and not \`docker export\`."
  fi
  inspect "$image"
  unpack "$image"
}

# Makes each Kilnbox image in /parents an image of buildah's, without copying it: the cache keeps one whose layer has only a marker,
# and the parent is mounted over that layer. A build reads its lower layers through overlayfs alone.
adopt_parents() {
  local parent marker found container options
  for parent in /parents/*; do
    marker=kilnbox-$(stat --file-system --format %i "$parent")
    if ! buildah tag "localhost/$marker" "localhost/parent${parent##*/}" 2>/dev/null; then
      mapfile -d '' options <"parent${parent##*/}.options"
      container=$(buildah from scratch)
      touch "$(buildah mount "$container")/$marker"
      buildah config "${options[@]}" "$container"
      buildah commit --quiet --rm "$container" "localhost/$marker" >/dev/null
      buildah tag "localhost/$marker" "localhost/parent${parent##*/}"
    fi
    for found in /var/lib/containers/storage/overlay/*/diff/"$marker"*; do mount --bind "$parent" "${found%/*}"; done
  done
}

from_dockerfile() {
  local archive container
  mkdir context
  [[ -e upload/main ]] || mkdir context/empty
  for archive in upload/*; do
    # The one upload of the API is the context. Any other is a folder in it.
    local into=context/${archive#upload/}
    [[ $archive != upload/main ]] || into=context
    mkdir -p "$into"
    tar --extract --no-same-owner --file "$archive" --directory "$into" || refuse "The context isn't a tar archive. Send one, which may be compressed."
    rm "$archive"
  done
  [[ ! -f context/.dockerignore ]] || sed --in-place $'1s/^\xef\xbb\xbf//; s/\r$//' context/.dockerignore
  if (($(df --output=pcent /var/lib/containers | tr -dc 0-9) > 60)); then
    echo "Emptying the cache, which is filling up"
    rm -rf /var/lib/containers/*
  fi
  # What a build that was cut short has left.
  if grep --quiet --no-messages '"id"' /var/lib/containers/storage/overlay-containers/*containers.json; then buildah rm --all >/dev/null; fi
  adopt_parents
  BUILDAH_RUNTIME=crun buildah build --format docker --layers --force-rm --pull=newer --network host --cgroup-manager cgroupfs \
    --file Dockerfile --iidfile image-id "$@" context
  container=$(buildah from --pull=never "$(<image-id)")
  buildah inspect --format $'{{.FromImageDigest}}\n{{.Config}}' "$container" >facts
  head -n 1 facts >out/digest
  tail -n +2 facts >out/config.json
  root=$(buildah mount "$container")
  trap 'buildah rm --all >/dev/null' EXIT
}

"from_$source" "$@"
echo "Packing the image"
find "$root" -printf '%i %s\n' >sizes
wc --lines <sizes >out/files
# A file with many names is counted once.
sort --unique sizes >distinct
within_limit 2 <distinct || too_large
tar --create --format=posix --pax-option=delete=atime,delete=ctime --numeric-owner --xattrs --xattrs-include=security.capability \
  --file out/tree.tar --directory "$root" .
