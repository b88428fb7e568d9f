import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { GUEST } from "@kilnbox/node-agent/host";
import type { Sandbox } from "@kilnbox/sdk";
import type { Browser } from "playwright-core";
import type { BenchCluster } from "../bench-cluster.ts";
import { compare } from "../statistics.ts";
import type { DesktopClients } from "./clients.ts";
import MOVE_WINDOW from "./move_window.py?raw";

const DIRECT_PORT = 6090;
const [ROUNDS, SECONDS] = [5, 4];

/** Counts the browser's animation frames in which the viewer has drawn on its visible canvas. */
const COUNT_FRAMES = `(async () => {
  const context = document.querySelector("#screen canvas").getContext("2d");
  const [draw, endMs] = [context.drawImage, performance.now() + ${1000 * SECONDS}];
  let [frames, drawn] = [0, false];
  context.drawImage = (...given) => { drawn = true; draw.apply(context, given); };
  while (performance.now() < endMs) {
    await new Promise(requestAnimationFrame);
    frames += drawn;
    drawn = false;
  }
  return frames / ${SECONDS};
})()`;

/** A program that runs Chromium in the network namespace next to the sandbox, which is the only place that can reach it directly. */
function chromiumBeside({ dir }: BenchCluster, { id }: Sandbox): string {
  const read = (...path: string[]): string => readFileSync(join(dir, "nodes/1", ...path), "utf8");
  const { plotId } = JSON.parse(read("sandboxes", `${id}.json`)).home;
  const { pid } = JSON.parse(read("plots", plotId, "origin.json"));
  const program = join(dir, "chromium-beside");
  writeFileSync(program, `#!/bin/sh\nexec nsenter --target ${Number(pid)} --net chromium "$@"\n`, { mode: 0o755 });
  return program;
}

/** With `origin`, the page and its script are the gateway's, and only its WebSocket goes there. */
async function framesPerSecond(browser: Browser, url: string, origin?: string): Promise<number> {
  await using page = await browser.newPage({ viewport: { width: 1280, height: 832 } });
  const gateway = new URL(url).origin;
  if (origin)
    await page.route("**", async (route) => {
      const response = await fetch(route.request().url().replace(origin, gateway));
      await route.fulfill({ contentType: response.headers.get("content-type") ?? "", body: await response.text() });
    });
  await page.goto(url.replace(gateway, origin ?? gateway));
  await page.getByText("Connected", { exact: true }).waitFor();
  await sleep(1000);
  return await page.evaluate<number>(COUNT_FRAMES);
}

/** Of a terminal that moves: directly through websockify, which is noVNC's own way, and through the gateway. */
export async function frameRates(
  cluster: BenchCluster,
  box: Sandbox,
  { chromium }: DesktopClients,
  { hostChromium, signal }: { hostChromium: string; signal: AbortSignal },
): Promise<[number, number]> {
  await box.commands.start("lxterminal -e bash -c 'ls -l /usr/bin | head -n 40; sleep infinity'", { user: "user" });
  while (!(await box.desktop.windows()).some(({ focused }) => focused)) await sleep(200, undefined, { signal });
  await box.commands.start(["python3", "-c", MOVE_WINDOW]);
  await box.commands.start(`websockify --unix-target /run/kilnbox-desktop/view ${DIRECT_PORT}`);
  await box.ports.waitFor(DIRECT_PORT);
  const { url } = await box.desktop.url();
  const origin = `http://${box.info.runtime === "runc" ? "127.0.0.1" : GUEST.address}:${DIRECT_PORT}`;
  const args = ["--disable-features=LocalNetworkAccessChecks"];
  const executablePath = chromiumBeside(cluster, box);
  await using direct = await chromium.launch({ executablePath, args }).finally(() => rmSync(executablePath));
  await using remote = await chromium.launch({ executablePath: hostChromium, args });
  return await compare(
    ROUNDS,
    signal,
    () => framesPerSecond(direct, url, origin),
    () => framesPerSecond(remote, url),
  );
}
