import { readFileSync } from "node:fs";

/** Adds the agent `scripted` to a sandbox, by configuration alone. */
export async function installScripted(box) {
  await box.files.write("/opt/scripted.mjs", readFileSync(new URL("scripted-agent.mjs", import.meta.url)));
  const definition = { command: ["node", "/opt/scripted.mjs"], version: "1", env: { OWN: "own", BOTH: "own" } };
  await box.files.write("/etc/kilnbox/agents/scripted.json", `\ufeff${JSON.stringify(definition)}\r\n`);
  return box;
}
