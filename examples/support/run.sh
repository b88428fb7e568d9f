#!/usr/bin/env bash
# run.sh FILE: runs an example, on any Node that Kilnbox supports.
set -euo pipefail
require='import { createRequire as __createRequire } from "node:module"; const require = __createRequire(import.meta.url);'
"$(dirname "$0")/../../node_modules/.bin/esbuild" "$1" --bundle --format=esm --platform=node --target=node20 \
  --conditions=kilnbox-source --banner:js="$require" | node --input-type=module
