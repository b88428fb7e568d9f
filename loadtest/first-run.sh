#!/usr/bin/env bash
# Times the README's first command from a fresh clone and an empty cache, at this commit and then at the released one.
# It fetches all that set-up needs twice, and takes about ten minutes.
set -euo pipefail
top=$(cd "$(dirname "$0")/.." && pwd -P)
. "$top/tests/upgrade/release.sh"

# Prints the seconds that a commit's first run takes.
time_first_run() {
  local work started status=0
  work=$(mktemp -d /var/tmp/kilnbox-first-run-XXXXXX)
  git clone --quiet --no-checkout "$top" "$work/clone"
  git -C "$work/clone" checkout --quiet --detach "$1"
  export KILNBOX_CACHE_DIR=$work/cache KILNBOX_DATA_DIR=$work/data npm_config_cache=$work/npm
  started=$SECONDS
  "$work/clone/kilnbox" run python3 -c 'print(6 * 7)' >&2 || status=$?
  echo $((SECONDS - started))
  "$work/clone/kilnbox" down --purge >&2
  rm -rf --one-file-system "$work"
  return "$status"
}

ours=$(time_first_run "$(git -C "$top" rev-parse HEAD)")
released=$(time_first_run "$release_commit")
echo "This commit: $ours s. The released one: $released s. Ratio: $(awk "BEGIN { printf \"%.2f\", $ours / $released }"), of at most 1."
