# shellcheck shell=bash
# Other people's servers, for the tests. They are kept in the cache, so that none becomes a service of this host.

make_test_servers() {
  # shellcheck disable=SC2016 # mmdebstrap expands the hook.
  debian_root "$1" --include=postgresql,prometheus,python3,rclone,docker-registry,skopeo,umoci,busybox-static,bash-static,apache2-utils,libcap2-bin \
    --setup-hook='mkdir -p "$1/etc/postgresql-common" && echo "create_main_cluster = false" >"$1/etc/postgresql-common/createcluster.conf"' \
    --dpkgopt=force-confold
}

make_conda_servers() {
  micromamba create --yes --root-prefix "$2/mamba" --prefix "$2/env" --override-channels --channel conda-forge jaeger-all-in-one seaweedfs
  cp --dereference "$2"/env/bin/{jaeger-all-in-one,weed} "$1"
}

# E2B's own clients, and the newer Node that they ask for.
make_e2b_clients() {
  cp .npmrc tests/e2b/package{,-lock}.json "$1"
  npm ci --prefix "$1" --ignore-scripts --no-audit --no-fund
  python3 -m pip --version || apt_install python3-pip
  python3 -m pip install --target "$1/python" --requirement tests/e2b/requirements.txt
  type -P micromamba || return 0
  micromamba create --yes --always-copy --root-prefix "$2/mamba" --prefix "$1/node" --override-channels --channel conda-forge 'nodejs=24'
}
