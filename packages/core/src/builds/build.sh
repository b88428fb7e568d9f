#!/usr/bin/env bash
# Runs as root in a `builder` sandbox, and leaves in /work/out an image's config.json and digest.
#
#   build.sh MODE MAX_BYTES registry REFERENCE
#   build.sh MODE MAX_BYTES archive                      of /work/upload/main
#   build.sh MODE MAX_BYTES dockerfile BUILDAH_OPTION... of /work/Dockerfile, with /work/upload/* for its context
#
# MODE says what else it leaves there:
#
#   layers   `tree`, whose lines are the tree's folder and, if it rests on a parent, the parent's number and the folders of changes.
#            For a Dockerfile, also `same`: the id of the image that was last made of this result, if any was
#   reuse    It builds nothing. `same` has an id if a build with these very inputs has succeeded
#   whole    `tree.tar`, and the count of `files`
set -euo pipefail
shopt -s nullglob
mode=$1 max_bytes=$2 source=$3
shift 3
mkdir -p /work/out /work/tmp
cd /work
export REGISTRY_AUTH_FILE=/work/auth.json TMPDIR=/work/tmp
# Or buildah would mount its folder anew, and so hide the parents that are mounted in it.
export STORAGE_OPTS=overlay.skip_mount_home=true
layers=/var/lib/containers/storage/overlay
# A folder for each of buildah's images, with our own facts about it, and a symlink to that for each set of inputs.
results=/var/lib/containers/results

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
    for found in "$layers"/*/diff/"$marker"*; do mount --bind "$parent" "${found%/*}"; done
  done
}

# Prints a digest of all that a build is given.
digest_inputs() {
  local files=(Dockerfile parent*.options staged-*.copy upload/*) parents=(/parents/*)
  { printf '%s\0' "$@" && sha256sum "${files[@]}" && stat --file-system --format %i /var/lib/containers "${parents[@]}"; } | sha256sum
}

# recall FOLDER
recall() {
  if [[ -s $1/image ]]; then cp "$1"/{config.json,digest} out && cp "$1/image" out/same; else : >out/same; fi
}

run_buildah() {
  BUILDAH_RUNTIME=crun buildah build --format docker --layers --force-rm --pull=newer --network host --cgroup-manager cgroupfs \
    --file Dockerfile --iidfile image-id "${staged[@]}" "$@" context
}

# stage_copies BUILDAH_OPTION...: puts what each COPY --parents matches in a folder, and adds that to $staged as a build context.
stage_copies() {
  local count words container tree pattern base
  for ((count = 0; ; count++)); do
    [[ -f staged-$count.copy ]] || return 0
    mapfile -d '' words <"staged-$count.copy"
    case ${words[0]} in
      # By way of buildah, so that .dockerignore holds.
      context) container=$(buildah from scratch) && buildah copy --quiet --contextdir context "$container" . / ;;
      stage) run_buildah "$@" --target "${words[1]}" && container=$(buildah from --pull=never "$(<image-id)") ;;
      image) container=$(buildah from "${words[1]}") ;;
    esac
    tree=$(buildah mount "$container")
    mkdir "staged-$count"
    for pattern in "${words[@]:2}"; do
      base=.
      # What comes before a /./ isn't part of the name that is kept.
      [[ $pattern != */./* ]] || base=${pattern%%/./*} pattern=${pattern#*/./}
      (
        cd "$tree/$base" && IFS= && shopt -s globstar dotglob
        # shellcheck disable=SC2206 # It is a pattern.
        found=(./$pattern)
        ((${#found[@]} == 0)) || cp --archive --parents --target-directory "/work/staged-$count" -- "${found[@]}"
      ) || refuse "COPY --parents found no $pattern. Check that it is there, and not in .dockerignore."
    done
    staged+=("--build-context=staged-$count=/work/staged-$count")
  done
}

# Prints the number of the parent that the tree rests on, and the folders above it. Nothing if it rests on none.
list_changes() {
  local lower link parent changes=()
  [[ -f $root/../lower ]] || return 0
  IFS=: read -r -a lower <"$root/../lower" || true
  for link in "${lower[@]}"; do
    for parent in /parents/*; do
      [[ $layers/$link -ef $parent ]] && printf '%s\n' "${parent##*/}" "${changes[@]}" && return
    done
    changes+=("$layers/$link/.")
  done
}

from_dockerfile() {
  local archive container inputs result staged=()
  [[ -f inputs.sum ]] || digest_inputs "$@" >inputs.sum
  read -r inputs _ <inputs.sum
  [[ $mode != reuse ]] || { recall "$results/$inputs" && exit; }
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
  [[ ! -f context/.dockerignore ]] || sed --in-place $'1s/^\xef\xbb\xbf//; s/\r$//; s/\r/\\n/g' context/.dockerignore
  if (($(df --output=pcent /var/lib/containers | tr -dc 0-9) > 60)); then
    echo "Emptying the cache, which is filling up"
    rm -rf /var/lib/containers/*
  fi
  # A build leaves its container, since the node reads the tree from that. They are removed in batches, which is quicker.
  local left=(/var/lib/containers/storage/overlay-containers/*/)
  ((${#left[@]} < 16)) || buildah rm --all >/dev/null
  adopt_parents
  stage_copies "$@"
  run_buildah "$@"
  result=$(<image-id)
  container=$(buildah from --pull=never "$result")
  buildah inspect --format $'{{.FromImageDigest}}\n{{.Config}}' "$container" >facts
  head -n 1 facts >out/digest
  tail -n +2 facts >out/config.json
  root=$(buildah mount "$container")
  result=$results/${result#*:}
  recall "$result"
  mkdir -p "$result"
  cp out/{config.json,digest} "$result"
  ln -sfn "$result" "$results/$inputs"
  ln -s "$result/image" out/remember
}

"from_$source" "$@"
echo "Packing the image"
if [[ $mode == layers ]]; then
  { echo "$root" && list_changes; } >out/tree
  exit
fi
find "$root" -printf '%i %s\n' >sizes
wc --lines <sizes >out/files
# A file with many names is counted once.
sort --unique sizes >distinct
within_limit 2 <distinct || too_large
tar --create --format=posix --pax-option=delete=atime,delete=ctime --numeric-owner --xattrs --xattrs-include=security.capability \
  --file out/tree.tar --directory "$root" .
