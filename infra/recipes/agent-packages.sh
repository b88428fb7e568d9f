# shellcheck shell=bash
# The coding agents, and the adapters by which two of them speak the Agent Client Protocol. None of their code runs on the host.

make_agent_packages() {
  local chosen
  read -r -a chosen <<<"${KILNBOX_AGENT_PACKAGES:-}"
  # The operator's come last, and so replace those of the same name.
  # shellcheck disable=SC2016 # It is JavaScript.
  node -e '
    const named = process.argv.slice(1).map((each) => /^(.+?)@(.+)$/.exec(each)?.slice(1) ?? each);
    const bad = named.find((each) => typeof each === "string");
    if (bad) console.error(`KILNBOX_AGENT_PACKAGES has "${bad}". Give each package as NAME@VERSION.`), process.exit(1);
    console.log(JSON.stringify({ dependencies: Object.fromEntries(named) }));' \
    @anthropic-ai/claude-code@2.1.358 @agentclientprotocol/claude-agent-acp@0.117.1 \
    @openai/codex@0.177.4 @agentclientprotocol/codex-acp@2.14.1 \
    @google/gemini-cli@0.72.0 opencode-ai@1.19.5 @oven/bun-linux-x64-baseline@1.4.5 "${chosen[@]}" >"$1/package.json"
  npm install --prefix "$1" --ignore-scripts --no-audit --no-fund --no-package-lock --os=linux --cpu=x64 --libc=glibc
  # Second copies of Claude Code and of opencode, and builds for another C library.
  rm -rf "$1"/node_modules/{@anthropic-ai/claude-agent-sdk-linux-x64,opencode-linux-x64,.package-lock.json} "$1"/node_modules/{,@*/}*-musl
}
