#!/usr/bin/env bash
# shellcheck disable=SC2016 # The inner shell expands what is quoted for it.
# test.sh                 all that `npm test` runs
# test.sh lint            the static checks alone
# test.sh generate-python  writes the Python SDK's generated files
# test.sh unit [ARG...]   the unit tests, as any user; with --watch, again after each change
# test.sh kvm [--firecracker PATH] [--cloud-hypervisor PATH] [ARG...]
#                         the microVM suite on QEMU and on each VMM given, under real KVM in an emulated host; with no ARG, also
#                         kvm-fleet, and the runtime contract and desktops on those VMMs
# test.sh PROJECT [ARG...]  one vitest project: root, postgres, cluster, gvisor, desktop, frameworks, standalone, fleet, upgrade, kvm-short, kvm-fleet or install
set -euo pipefail
top=$(cd "$(dirname "$0")/.." && pwd -P)
cd "$top"
. infra/setup/common.sh
. infra/setup/assets.sh
. infra/setup/build.sh
. tests/support/redis.sh

provide_node
if [[ ${1:-} == unit ]]; then
  provide_packages
else
  require_supported_host
  provide_go
  provide_build
fi
export PATH=$top/node_modules/.bin:$PATH TURBO_TELEMETRY_DISABLED=1
[[ -t 1 ]] || export NO_COLOR=1
# Tests must never reach a cluster that the developer is using.
for name in $(compgen -e KILNBOX_); do
  [[ $name == KILNBOX_CACHE_DIR || $name == KILNBOX_DEBIAN_MIRROR ]] || unset "$name"
done

# Every committed shell script, known by its name or its first line. Each ends with a NUL.
shell_files() {
  {
    git ls-files -z '*.sh'
    git grep -z --line-number -I -E '^#!.*[/ ](ba)?sh\b' | tr '\0' '\t' | awk -F '\t' '$2 == 1 { print $1 }' | tr '\n' '\0'
  } | sort --zero-terminated --unique
}

provide_python_tools() {
  . tests/support/python-tools.sh
  asset python-tools "Fetching ruff, mypy and the Python SDK's generators" make_python_tools tests/support/python-tools.sh
}

generate_python() {
  provide_python_tools
  PYTHONPATH=$made python3 sdks/python/generate.py "$@"
}

lint_python() {
  generate_python --check
  "$made/bin/ruff" check --quiet
  "$made/bin/ruff" format --check --quiet node-agent/desktop sdks/python
  PYTHONPATH=$made python3 -m mypy --strict --no-error-summary --python-version 3.13 node-agent/desktop/helper
  (cd sdks/python && PYTHONPATH=$made python3 -m mypy --no-error-summary)
}

lint() {
  type -P shellcheck >/dev/null || step "Installing shellcheck" apt_install shellcheck
  type -P luacheck >/dev/null || step "Installing luacheck" apt_install lua-check
  [[ -z $(git ls-files --cached --ignored --exclude-standard | tee /dev/stderr) ]] ||
    fail "those files are committed, but .gitignore lists them. Remove them with: git rm --cached"
  biome ci --error-on-warnings .
  tsc
  tsc --project services/gateway/viewer
  tsc --project apps/console
  depcruise apps sdks services packages node-agent/src loadtest/src proto/src
  buf lint proto
  buf format --diff --exit-code proto
  local generated
  generated=$(mktemp -d)
  (cd proto && buf generate --output "$generated")
  diff --recursive "$generated/src/gen" proto/src/gen || fail "proto/src/gen is out of date. Run: npm run generate"
  (cd services/gateway && buf generate --output "$generated")
  diff --recursive "$generated/src/api/e2b/gen" services/gateway/src/api/e2b/gen ||
    fail "services/gateway/src/api/e2b/gen is out of date. Run: npm run generate"
  rm -r "$generated"
  npm run --silent generate:api -- --check
  [[ -z $(gofmt -l node-agent | tee /dev/stderr) ]] || fail "those files aren't formatted. Run: npm run format"
  go vet -C node-agent ./...
  lint_python
  luacheck --quiet packages/directory/src
  shell_files | xargs --null shellcheck --external-sources
}

# In a network namespace with no route out, so that even a broken firewall lets a test reach nothing but its mocks.
offline() {
  # Nothing there needs the host's extra certificates, which double the time that Node takes to start.
  env --unset=NODE_EXTRA_CA_CERTS unshare --net bash -c '"$0" link set lo up && exec "$@"' "$(type -P ip)" "$@"
}

install_tools() {
  apt_install iproute2 git curl procps tmux openssl shellcheck lua-check openssh-client rsync
  type -P chromium || apt_install chromium
}

provide_tools() {
  type -P ip git curl pgrep tmux openssl shellcheck luacheck chromium ssh rsync >/dev/null || step "Installing the tests' tools" install_tools
}

provide_kvm_host() {
  recipe node "Fetching Node"
  . tests/support/kvm-host.sh
  asset kvm-host "Building a host for nested KVM" make_kvm_host tests/support/kvm-host.sh
}

provide_servers() {
  . tests/support/servers.sh
  asset test-servers "Fetching PostgreSQL, Prometheus and rclone" make_test_servers tests/support/servers.sh
  export KILNBOX_TEST_SERVERS=$made
  asset e2b-clients "Fetching E2B's clients" make_e2b_clients tests/support/servers.sh tests/e2b/{package-lock.json,requirements.txt}
  export KILNBOX_TEST_E2B_CLIENTS=$made
  . tests/support/python-tools.sh
  asset python-for-sdk "Fetching Python for the SDK's tests" make_python_for_sdk tests/support/python-tools.sh
  export KILNBOX_TEST_PYTHON=$made
  # Debian has neither. Without them, traces are still checked as they are exported, and the store is a folder.
  type -P micromamba >/dev/null || return 0
  asset conda-servers "Fetching Jaeger and SeaweedFS" make_conda_servers tests/support/servers.sh
  export KILNBOX_TEST_JAEGER=$made/jaeger-all-in-one KILNBOX_TEST_SEAWEEDFS=$made/weed
}

provide_images() {
  local image
  for image in builder code-interpreter ${FULL_SCALE:+docker}; do infra/setup/provide "$image" >/dev/null; done
}

# The release sets up its own assets, as it did on an operator's host. Those whose recipes haven't changed are shared.
provide_release() {
  . tests/upgrade/release.sh
  asset release "Building the released version" make_release tests/upgrade/release.sh
  export KILNBOX_TEST_RELEASE=$made
  "$made/infra/setup/provide" assets >/dev/null
  "$made/infra/setup/provide" builder >/dev/null
}

provide_frameworks() {
  local base
  . tests/frameworks/install.sh
  asset frameworks "Fetching the frameworks" make_frameworks tests/frameworks/{install.sh,package-lock.json,requirements-*.txt}
  export KILNBOX_TEST_FRAMEWORKS=$made
  recipe base-image "Building the base image"
  base=$made
  asset r-layer "Fetching R" make_r_layer tests/frameworks/install.sh infra/recipes/base-image.sh
  export KILNBOX_TEST_R_LAYER=$made
}

provide_desktop() {
  infra/setup/provide desktop >/dev/null
  KILNBOX_TEST_DESKTOP_CLIENTS=$(infra/setup/provide desktop-clients)
  . tests/desktop/install.sh
  asset e2b-desktop "Fetching E2B's desktop client for Python" make_e2b_desktop tests/desktop/install.sh
  export KILNBOX_TEST_DESKTOP_CLIENTS KILNBOX_TEST_E2B_DESKTOP=$made
}

unit() {
  provide_redis
  local command=(vitest run)
  if [[ " $* " == *" --watch "* ]]; then command=(vitest watch); fi
  # Only root can make a network namespace. These tests use loopback alone.
  if ((EUID == 0)) && type -P ip >/dev/null; then command=(offline "${command[@]}"); fi
  "${command[@]}" --project unit "$@"
}

suite() {
  provide_tools
  KILNBOX_TEST_ASSETS=$(infra/setup/provide assets)
  export KILNBOX_TEST_ASSETS
  if [[ $1 == root || $1 == postgres ]]; then provide_redis; fi
  if [[ $1 == cluster || $1 == gvisor || $1 == standalone ]]; then provide_images; fi
  if [[ $1 == root || $1 == gvisor || $1 == desktop || $1 == agents ]]; then
    KILNBOX_TEST_RUNSC=$(infra/setup/provide runsc)
    export KILNBOX_TEST_RUNSC
  fi
  if [[ $1 == gvisor || $1 == desktop || $1 == agents ]]; then export KILNBOX_TEST_RUNTIME=gvisor; fi
  if [[ $1 == standalone || $1 == fleet || $1 == frameworks || $1 == desktop ]]; then infra/setup/provide builder >/dev/null; fi
  if [[ $1 == desktop ]]; then provide_desktop; fi
  if [[ $1 == agents ]]; then infra/setup/provide agents >/dev/null; fi
  if [[ $1 != kvm* && $1 != install ]]; then provide_servers; fi
  if [[ $1 == fleet ]]; then infra/setup/provide postgres >/dev/null; fi
  if [[ $1 == frameworks ]]; then provide_frameworks; fi
  if [[ $1 == upgrade ]]; then provide_release; fi
  if [[ $1 == kvm-desktop ]]; then
    infra/setup/provide desktop >/dev/null
    local -x KILNBOX_TEST_IMAGES="browser desktop"
  fi
  if [[ $1 == kvm* ]]; then
    provide_kvm_host
    export KILNBOX_TEST_KVM_HOST=$made
  fi
  # Installing needs the package registry. That suite makes a namespace of its own for what it then runs.
  if [[ $1 == install ]]; then vitest run --project "$@"; else offline vitest run --project "$@"; fi
}

# Emulating a host that itself runs guests is at the edge of what QEMU does, and it has been seen to die of it. That, and
# nothing else, earns another try.
kvm_short() {
  local log
  log=$(mktemp)
  for _ in 1 2 3; do
    infra/test.sh kvm-short 2>&1 | tee "$log" && return
    grep --quiet 'The emulated host died by itself' "$log" || break
  done
  return 1
}

kvm() {
  local name variable given=() missing=()
  while [[ ${1:-} == --firecracker || ${1:-} == --cloud-hypervisor ]]; do
    [[ -f ${2:-} ]] || fail "$1 needs the path of that program."
    name=${1#--} variable=KILNBOX_TEST_$(tr a-z- A-Z_ <<<"${1#--}")
    export "$variable=$(realpath "$2")"
    given+=("$name")
    shift 2
  done
  suite kvm ${given[0]:+--passWithNoTests} "$@"
  if (($# == 0)); then suite kvm-fleet; fi
  if (($# == 0 && ${#given[@]} > 0)); then suite kvm-contract; fi
  if (($# == 0 && ${#given[@]} > 0)); then suite kvm-desktop; fi
  for name in "${given[@]}"; do
    infra/setup/provide docker >/dev/null
    KILNBOX_TEST_IMAGES=docker KILNBOX_TEST_RUNTIME=$name suite kvm-vmm "$@"
  done
  for name in firecracker cloud-hypervisor; do [[ " ${given[*]} " == *" $name "* ]] || missing+=("$name"); done
  for name in "${missing[@]}"; do echo "NOT TESTED: $name. Give its program with: npm run test:kvm -- --$name PATH"; done
}

static() {
  lint
  CGO_ENABLED=0 go test -C node-agent ./...
}

# These two make all that the suites need, side by side.
assets() {
  infra/setup/provide assets >/dev/null
  provide_images
  provide_release
}

servers() {
  provide_servers
  infra/setup/provide postgres >/dev/null
  provide_kvm_host
  infra/setup/provide runsc >/dev/null
}

# The cluster suites are in two halves of about the same length, each with a cluster and a network namespace of its own.
saving_suites=(pause fork lifecycle state-machine durability recovery crashes egress billing tenants images volumes e2b)

# These guard no data, and are left to loadtest/full-cases.sh.
long_run_suites=(load pools agents jobs telemetry builds adapters code git)

# Of the gvisor suites, those that guard data and isolation.
gvisor_suites=(gvisor/{sandbox,cluster} durability network)

# What `npm test` runs, two at a time, since most of them keep only one core busy. The first few can start before every asset is
# made, and after those the longest go first.
parts=(assets servers static unit working saving kvm-short fleet standalone gvisor upgrade root install postgres)

part() {
  case $1 in
    assets | servers | static | unit) "$1" ;;
    saving) suite cluster "${saving_suites[@]/%/.test.ts}" ;;
    working) suite cluster --exclude "tests/{$(IFS=, && echo "${long_run_suites[*]},${saving_suites[*]}")}.test.ts" ;;
    gvisor) suite gvisor "${gvisor_suites[@]/%/.test.ts}" ;;
    kvm-short) kvm_short ;;
    *) suite "$1" ;;
  esac
}

case ${1:-all} in
  lint) lint ;;
  generate-python) generate_python ;;
  unit) unit "${@:2}" ;;
  all)
    provide_tools
    # Each line is marked with whose it is. After an exit code of 255, xargs starts no more.
    printf '%s\n' "${parts[@]}" | xargs --max-procs=2 --max-args=1 bash -o pipefail -c \
      'infra/test.sh part "$0" 2>&1 | sed --unbuffered "s/^/[$0] /" || { echo "[$0] FAILED" && exit 255; }'
    ;;
  part) part "$2" ;;
  kvm) kvm "${@:2}" ;;
  *) suite "$@" ;;
esac
