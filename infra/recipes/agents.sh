# shellcheck shell=bash disable=SC2154 # $base, $top and $agent_packages come from the caller.
# The `agents` image: `base` with coding agents from their makers' npm packages, and how the harness starts each.

make_agents() {
  local out=$1 root=$2/root modules=/opt/agents/node_modules link
  mkdir -p "$root" "$2/base"
  # shellcheck disable=SC2016 # The inner shell expands its own script.
  unshare --mount --propagation private bash -ec 'mount -o loop,ro "$0/rootfs.ext4" "$1/base" && cp -a "$1/base/." "$1/root"' "$base" "$2"
  mkdir -p "$root/opt/agents" "$root/etc/kilnbox/agents"
  cp -a "$agent_packages/node_modules" "$root$modules"
  for link in claude=@anthropic-ai/claude-code-linux-x64/claude opencode=opencode-linux-x64-baseline/bin/opencode \
    codex=.bin/codex gemini=.bin/gemini; do
    [[ -e $root$modules/${link#*=} ]] || fail "The packages have no ${link#*=}. Choose other versions in KILNBOX_AGENT_PACKAGES."
    ln -s "$modules/${link#*=}" "$root/usr/local/bin/${link%%=*}"
  done
  # The adapters need a newer Node than Debian's. Bun runs them, and is kept from reading the settings of the project that they work in.
  for link in claude-agent-acp codex-acp; do
    printf '#!/bin/sh\nexec %s --no-env-file --config=/dev/null %s "$@"\n' "$modules/@oven/bun-linux-x64-baseline/bin/bun" "$modules/.bin/$link" |
      install /dev/stdin "$root/usr/local/bin/$link"
  done
  # shellcheck disable=SC2016 # It is JavaScript.
  node -e '
    const [all, root] = process.argv.slice(1);
    for (const [name, { package: from, ...definition }] of Object.entries(JSON.parse(fs.readFileSync(all)))) {
      const { version } = JSON.parse(fs.readFileSync(`${root}/opt/agents/node_modules/${from}/package.json`));
      fs.writeFileSync(`${root}/etc/kilnbox/agents/${name}.json`, `${JSON.stringify({ version, ...definition }, null, 2)}\n`);
    }' "$top/infra/recipes/agents.json" "$root"
  pack_image "$root" "$out"
  cp "$base/image.json" "$out/"
}
