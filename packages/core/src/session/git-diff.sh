# shellcheck shell=sh
# git-diff.sh ARGUMENT...: `git diff`, with untracked files as new ones. They are noted in a copy of the index, so nothing is staged.
set -e
index=$(git rev-parse --git-path index)
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
[ ! -e "$index" ] || cp -p "$index" "$scratch/index"
export GIT_INDEX_FILE="$scratch/index"
# A repository inside this one can't be added until it has a commit.
git add --intent-to-add --ignore-removal --ignore-errors :/ 2>/dev/null || [ $? = 1 ]
git "$@"
