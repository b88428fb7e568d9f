#!/usr/bin/env bash
# A driver for GitLab Runner's custom executor, which gives each job a sandbox. docs/ci.md has the runner's settings.
# gitlab-executor.sh prepare [FLAG...]   FLAGs go to `kilnbox create`, such as --memory-mb 4096
# gitlab-executor.sh run SCRIPT STAGE
# gitlab-executor.sh cleanup
set -euo pipefail
trap 'exit "$SYSTEM_FAILURE_EXIT_CODE"' ERR

# A job can set any CUSTOM_ENV_ variable, and so could name another job's sandbox. It can't change this file.
job=gitlab-job=$(node -p 'JSON.parse(fs.readFileSync(process.env.JOB_RESPONSE_FILE)).id')

case $1 in
  prepare)
    # The runner repeats a `prepare` that has failed.
    kilnbox rm --metadata "$job"
    kilnbox create --metadata "$job" --image="${CUSTOM_ENV_CI_JOB_IMAGE:-base}" --idle-timeout 1h --on-timeout kill "${@:2}"
    ;;
  run)
    status=0
    kilnbox exec "$(kilnbox ls -q --metadata "$job")" bash <"$2" || status=$?
    if ((status == 125)); then exit "$SYSTEM_FAILURE_EXIT_CODE"; fi
    if ((status != 0)); then exit "$BUILD_FAILURE_EXIT_CODE"; fi
    ;;
  cleanup) kilnbox rm --metadata "$job" ;;
esac
