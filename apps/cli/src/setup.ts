import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { Assets } from "@kilnbox/node-agent/host";
import { SETUP_SCRIPT } from "./installation.ts";
import { AlreadyReported } from "./terminal.ts";

/** Runs a part of set-up, with progress on stderr, and gives the folders that it printed. */
async function provide(what: string): Promise<string[]> {
  const setup = spawn("bash", [SETUP_SCRIPT, what], { stdio: ["ignore", "pipe", "inherit"] });
  const [output, [code]] = await Promise.all([text(setup.stdout), once(setup, "exit")]);
  if (code !== 0) throw new AlreadyReported(`Set-up couldn't provide the ${what}.`);
  return output.split("\n");
}

export async function provideAssets(): Promise<Assets> {
  const [cacheDir = "", toolchainDir = "", kernelDir = "", baseImageDir = "", programsDir = ""] =
    await provide("assets");
  return new Assets({ cacheDir, toolchainDir, kernelDir, baseImageDir, programsDir });
}

/** Makes again all that set-up has made, from Debian's newest packages. */
export async function provideUpdates(): Promise<void> {
  await provide("updates");
}

/** Built only when it is first wanted, so that it costs nothing to those who never use it. */
export async function provideImage(name: string): Promise<string> {
  const [dir = ""] = await provide(name);
  return dir;
}

export async function provideRunsc(): Promise<string> {
  const [dir = ""] = await provide("runsc");
  return dir;
}

export async function provideDesktopClients(): Promise<string> {
  const [dir = ""] = await provide("desktop-clients");
  return dir;
}
