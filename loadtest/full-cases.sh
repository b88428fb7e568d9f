#!/usr/bin/env bash
# The cases that `npm test` scales down, at their real size: 2 GiB files and output, a silent command of seven minutes
# behind a proxy, 500 plots, 50 contexts, 50 and 100 pauses, 5 GiB of memory, 500 creates, a crash at every step.
# Any arguments go to vitest, such as: -t shared
set -euo pipefail
FULL_SCALE=1 exec "$(dirname "$0")/../infra/test.sh" cluster streams file-tree code git pause lifecycle fork state-machine durability recovery egress previews billing "$@"
