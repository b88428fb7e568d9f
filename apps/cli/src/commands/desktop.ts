import { open, writeFile } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import type { Sandbox } from "@kilnbox/sdk";
import { type Command, Option } from "commander";
import { durationMs, jsonOption, positive, wholeNumber } from "../flags.ts";
import { openInBrowser } from "../open-in-browser.ts";
import { say } from "../terminal.ts";
import { onSandbox, sandboxFrom, type Where } from "./find.ts";
import { allowFromOption, showUrl, termsFrom, ttlOption, type UrlFlags } from "./url.ts";

const LOOK_EVERY_MS = 1000;

type RecordFlags = Where & { duration?: number; fps?: number; maxSizeMb?: number };

async function record({ desktop: { recordings } }: Sandbox, path: string, flags: RecordFlags): Promise<void> {
  // Opened first, so that a path that can't be written is found before the work is done.
  const file = await open(path, "a");
  const interrupted = new AbortController();
  for (const name of ["SIGINT", "SIGTERM"]) process.once(name, () => interrupted.abort());
  const { id } = await recordings.start({ fps: flags.fps, maxDurationMs: flags.duration, maxSizeMb: flags.maxSizeMb });
  say(`Recording ${id}. Press Ctrl-C to stop.`);
  const isRunning = async (): Promise<boolean> =>
    (await recordings.list()).some((each) => each.id === id && each.state === "recording");
  while (!interrupted.signal.aborted && (await isRunning()))
    await sleep(LOOK_EVERY_MS, undefined, { signal: interrupted.signal }).catch(() => {});
  const { sizeBytes } = await recordings.stop(id);
  const video = await recordings.download(id);
  await file.truncate();
  await pipeline(video, file.createWriteStream());
  await recordings.delete(id);
  say(`Saved ${sizeBytes} bytes to ${path}.`);
}

export function addDesktopCommands(program: Command): void {
  const group = program.command("desktop").description("see and record a sandbox's desktop");
  onSandbox(group, "open", "print a signed URL for a live view, and from a terminal open it too", { isDefault: true })
    .option("--view-only", "no mouse, keyboard or clipboard")
    .addOption(ttlOption())
    .addOption(allowFromOption())
    .addOption(jsonOption())
    .action(async (sandbox: string, flags: UrlFlags & { viewOnly?: boolean }) => {
      const box = await sandboxFrom(sandbox, flags);
      const signed = await box.desktop.url({ ...termsFrom(flags), viewOnly: flags.viewOnly });
      showUrl(signed, flags, signed.url);
      if (process.stdout.isTTY && !flags.json) openInBrowser(signed.url);
    });

  onSandbox(group, "screenshot", "save a screenshot")
    .argument("[file]", "a .png or .jpg file, or - for stdout", "screenshot.png")
    .option("--scale <n>", "shrink it, as with 0.5", positive)
    .action(async (sandbox: string, file: string, flags: Where & { scale?: number }) => {
      const format = /\.jpe?g$/i.test(file) ? "jpeg" : "png";
      const image = await (await sandboxFrom(sandbox, flags)).desktop.screenshot({ format, scale: flags.scale });
      if (file === "-") return void process.stdout.write(image);
      await writeFile(file, image);
      say(`Saved ${file}.`);
    });

  onSandbox(group, "record", "record the screen until interrupted")
    .argument("[file]", "an MP4 file", "recording.mp4")
    .addOption(new Option("--duration <duration>", "stop after so long (default: 1h)").argParser(durationMs))
    .option("--fps <n>", "frames each second (default: 15)", wholeNumber(1, 60))
    .option("--max-size-mb <n>", "stop before the file has this size (default: 256)", positive)
    .action(async (sandbox: string, file: string, flags: RecordFlags) =>
      record(await sandboxFrom(sandbox, flags), file, flags),
    );

  onSandbox(program, "browser", "print a signed URL at which Playwright or Puppeteer can drive a sandbox's Chromium")
    .addOption(ttlOption())
    .addOption(allowFromOption())
    .addOption(jsonOption())
    .action(async (sandbox: string, flags: UrlFlags) => {
      const signed = await (await sandboxFrom(sandbox, flags)).browser.url(termsFrom(flags));
      showUrl(signed, flags, signed.cdpUrl);
    });
}
