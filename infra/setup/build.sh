# shellcheck shell=bash disable=SC2154 # $top comes from the launcher.
# Keeps a checkout's node_modules and dist up to date. An installed package comes built, and has no sources.

sources=(package.json package-lock.json proto apps sdks/typescript packages services node-agent/src loadtest infra/setup/{bundle,console-bundle,api-page}.mjs docs/reference/http.md)

build_is_fresh() {
  [[ -f $top/dist/stamp && -d $top/node_modules ]] &&
    [[ -z $(cd "$top" && find "${sources[@]}" \( -name node_modules -o -name dist -o -name .turbo -o -name '*.test.ts' \) -prune \
      -o -type f -newer dist/stamp -print -quit) ]]
}

install_packages() {
  cd "$top" || return
  # As the `prepare` of a global install we inherit its settings, and no dependency's install script is needed.
  npm ci --global=false --location=project --prefix "$top" --include=dev --include=optional --ignore-scripts --prefer-offline --no-audit --no-fund
  cp package-lock.json node_modules/.installed-lock.json
}

provide_packages() {
  cmp -s "$top/package-lock.json" "$top/node_modules/.installed-lock.json" && return
  provide_node
  step "Installing npm packages" install_packages
}

provide_build() {
  [[ -d $top/packages ]] || return 0
  build_is_fresh && return
  [[ -w $top ]] || fail "$top has to be built, and you can't write to it. Run this once as its owner."
  if type -P flock >/dev/null; then
    exec 8>"$top/.build.lock"
    flock 8
  fi
  if ! build_is_fresh; then
    provide_packages
    step "Building Kilnbox" node "$top/infra/setup/bundle.mjs"
  fi
  exec 8>&-
}
