import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { Assets } from "@kilnbox/node-agent/host";
import { SETUP_SCRIPT } from "./installation.ts";
import { AlreadyReported } from "./terminal.ts";

/** Sets the host up if it isn't, with progress on stderr. */
export async function provideAssets(): Promise<Assets> {
  const setup = spawn("bash", [SETUP_SCRIPT, "assets"], { stdio: ["ignore", "pipe", "inherit"] });
  const [output, [code]] = await Promise.all([text(setup.stdout), once(setup, "exit")]);
  const [cacheDir, runtimeDir, kernelDir, baseImageDir, programsDir] = output.split("\n");
  if (code !== 0 || !cacheDir || !runtimeDir || !kernelDir || !baseImageDir || !programsDir)
    throw new AlreadyReported();
  return new Assets({ cacheDir, runtimeDir, kernelDir, baseImageDir, programsDir });
}
