#!/usr/bin/env bash
# What `npm test` scales down or leaves out: 2 GiB files and output, a command that prints nothing for seven minutes behind a
# proxy, 500 plots, 50 contexts, 50 and 100 pauses, 5 GiB of memory, 500 creates, a crash at every step, the whole contract on
# `hardened`, Dockerfile builds, adapters, git, code runs, Vite in a browser, the load generator, pools, agent sessions, jobs,
# telemetry, previews on `hardened`, E2B's oldest client, the `docker` image, E2B's templates, the cases that are slow in an
# emulated microVM, an install from git, a restore from backup onto other assets, a fleet without fencing, the upgrade of a
# local cluster that has snapshots, a volume and an image, other people's frameworks, R, desktops, coding agents, and every
# suite on gVisor.
# Any arguments go to vitest, such as: -t shared
set -euo pipefail
for suite in cluster gvisor standalone fleet upgrade install frameworks desktop agents; do FULL_SCALE=1 "$(dirname "$0")/../infra/test.sh" "$suite" --passWithNoTests "$@"; done
