# shellcheck shell=bash disable=SC2154 # $base comes from infra/test.sh.
# What the frameworks suite needs beside a cluster.

# Each framework has a folder of its own, since they ask for different versions of E2B's client. They need Python 3.12 or newer.
make_frameworks() {
  local name python=python3
  cp .npmrc tests/frameworks/package{,-lock}.json "$1"
  npm ci --prefix "$1" --ignore-scripts --no-audit --no-fund
  if type -P micromamba; then
    micromamba create --yes --always-copy --root-prefix "$2/mamba" --prefix "$1/python" --override-channels --channel conda-forge python=3.13
    python=$1/python/bin/python3
  fi
  "$python" -m pip install --target "$2/uv" uv==0.14.0
  for name in agents deepagents deepagents-0.6 harbor inspect; do
    "$2/uv/bin/uv" pip install --python "$python" --system-certs --cache-dir "$2/cache" --link-mode copy --target "$1/$name" \
      --requirement "tests/frameworks/requirements-$name.txt"
  done
  "$python" -m pip install --target "$1/tools" hatchling==1.33.0 mypy==2.5.0
}

# The files that R adds to `base`, as a tar archive.
make_r_layer() {
  extend_image "$base" "$2" r-base-core true
  # apt's log was opened after the tree was copied, and before any package was unpacked.
  (cd "$2/root" && find etc usr -cnewer var/log/apt/eipp.log.xz -print0 | tar --create --null --no-recursion --files-from - --file "$1/r.tar")
}
