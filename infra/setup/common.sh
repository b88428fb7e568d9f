# shellcheck shell=bash
# What every set-up step shares: where things go, how progress is shown, and how a result is published.

cache=${KILNBOX_CACHE_DIR:-/var/cache/kilnbox}
[[ $cache == /* ]] || cache=$PWD/$cache
export PATH=$PATH:/usr/sbin:/sbin

# 125 is what `kilnbox run` reserves for "Kilnbox failed", so set-up can't be taken for the user's command.
fail() {
  printf 'kilnbox: %s\n' "$*" >&2
  exit 125
}

# step TITLE COMMAND...: runs the command quietly, and shows the end of its output only if it fails.
step() {
  local title=$1 log started=$SECONDS status
  shift
  log=$(mktemp)
  printf 'kilnbox: %s...' "$title" >&2
  # `set -e` is ignored inside a condition, so the command gets a shell of its own that honours it.
  set +e
  (
    set -e
    "$@"
  ) </dev/null >"$log" 2>&1
  status=$?
  set -e
  if ((status != 0)); then
    printf ' failed\n' >&2
    tail -n 25 "$log" >&2
    fail "set-up stopped there. The whole log is in $log. Mend the cause and run the same command again."
  fi
  printf ' done in %d s\n' $((SECONDS - started)) >&2
  rm -f "$log"
}

hash_of() {
  cat "$@" | sha256sum | cut -c1-24
}

# at_least HAVE WANT: compares dotted versions by their first two numbers.
at_least() {
  local have_major have_minor want_major want_minor
  IFS=. read -r have_major have_minor _ <<<"$1"
  IFS=. read -r want_major want_minor _ <<<"$2"
  [[ $have_major =~ ^[0-9]+$ && $have_minor =~ ^[0-9]+$ ]] || return 1
  ((have_major > want_major || (have_major == want_major && have_minor >= want_minor)))
}

has_node() {
  local version
  version=$(node --version 2>/dev/null) && at_least "${version#v}" 20.19
}
