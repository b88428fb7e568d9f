# shellcheck shell=bash disable=SC2154 # $cache comes from the caller.
# gVisor's runsc, from its Go module, for a host whose operator gives none with --runsc.

make_runsc() {
  local out=$1 version=v0.0.0-20260915211658-a6f909f08a72
  # Go fetches a newer toolchain if this needs one. A restore compares the version string, so it is stamped in.
  CGO_ENABLED=0 GOTOOLCHAIN=auto GOFLAGS='' GOBIN=$out GOCACHE=${GOCACHE:-$cache/go-build} \
    go install -trimpath -ldflags="-s -w -X gvisor.dev/gvisor/runsc/version.version=$version" "gvisor.dev/gvisor/runsc@$version"
}
