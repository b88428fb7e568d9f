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
