import { chromium } from "playwright-core";
import { expect, vi } from "vitest";
import { onHost } from "./host.ts";
import { FULL } from "./scale.ts";
import { cluster } from "./shared-cluster.ts";

/** An emulated microVM takes minutes to start Chromium, so it is left to the long run. */
export const MACHINES = [
  { label: "runc", settings: { isolation: "shared" }, keepsMemory: false },
  { label: "gVisor", settings: { isolation: "dedicated", runtime: "gvisor" }, keepsMemory: true },
  ...(FULL ? [{ label: "QEMU", settings: { isolation: "dedicated", runtime: "qemu" }, keepsMemory: true }] : []),
];

const until = (check) => vi.waitUntil(check, { timeout: 600_000, interval: 600 });

/** A PNG's width and height. */
export function sizeOf(png) {
  const bytes = typeof png === "string" ? Buffer.from(png, "base64") : Buffer.from(png);
  expect(bytes.toString("latin1", 1, 4)).toBe("PNG");
  return [bytes.readUInt32BE(16), bytes.readUInt32BE(20)];
}

/** The first tab of a sandbox's Chromium, through stock Playwright. */
export async function tabOf(box) {
  const browser = await chromium.connectOverCDP((await box.browser.url()).cdpUrl, { timeout: 0 });
  const [page] = browser.contexts()[0].pages();
  page.setDefaultTimeout(0);
  return Object.assign(page, { [Symbol.asyncDispose]: () => browser.close() });
}

/** It fills the screen below the browser's own bars, and keeps every event that it gets. */
const WITNESS = `<!doctype html><meta charset="utf-8"><body style="margin: 0; background: rgb(0, 128, 0)">
<textarea spellcheck="false" style="position: fixed; left: 0; top: 0; width: 50%; height: 100%; box-sizing: border-box"></textarea>
<script>
  const seen = [];
  for (const type of ["mousedown", "mouseup", "mousemove", "wheel", "keydown", "keyup"])
    addEventListener(type, ({ screenX: x, screenY: y, button, buttons, detail, deltaX, deltaY, key, ctrlKey, shiftKey, timeStamp }) =>
      seen.push({ type, x, y, button, buttons, detail, deltaX, deltaY, key, ctrlKey, shiftKey, timeStamp }));
  oncontextmenu = onauxclick = () => false;
  addEventListener("wheel", (event) => event.preventDefault(), { passive: false });
</script>`;

export const [IN_TEXT, ON_GREEN] = [
  [200, 400],
  [900, 400],
];

/** Opens the page that says what it received. */
export async function openWitness(box) {
  const page = await tabOf(box);
  await page.goto(`data:text/html,${encodeURIComponent(WITNESS)}`);
  // Chromium drops input until it has drawn a page.
  await until(async () => {
    await box.desktop.click(...IN_TEXT);
    return page.evaluate("seen.splice(0).some(({ type }) => type === 'mouseup')");
  });
  return Object.assign(page, {
    seen: async (...types) => (await page.evaluate("seen")).filter(({ type }) => types.includes(type)),
    text: () => page.inputValue("textarea"),
    reset: () => page.evaluate("seen.length = 0; document.querySelector('textarea').value = ''"),
  });
}

/** A browser on this host, as a person who is given a URL has. */
export async function openVisitor() {
  // Chromium drops its requests whenever one of the host's links changes.
  await until(() => cluster.poolsAreFull());
  await until(async () => !(await onHost("ip address show tentative")));
  const browser = await chromium.launch({ executablePath: await onHost("type -P chromium") });
  const context = await browser.newContext({ viewport: { width: 1280, height: 832 }, ignoreHTTPSErrors: true });
  return Object.assign(context, { [Symbol.asyncDispose]: () => browser.close() });
}

/** The colour of a point of an image, as the sandbox's own Pillow reads it. */
export async function colourAt(box, image, [x, y]) {
  await box.files.write("/tmp/image", typeof image === "string" ? Buffer.from(image, "base64") : image);
  const code = `from PIL import Image; print(*Image.open("/tmp/image").getpixel((${x}, ${y})))`;
  return (await box.commands.run(`python3 -c '${code}'`)).stdout.trim().split(" ").map(Number);
}
