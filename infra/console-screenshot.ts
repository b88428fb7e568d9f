// Makes docs/console.png. Run it against a cluster that has nothing else in it:
//   eval "$(./kilnbox env)" && npm run example infra/console-screenshot.ts
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { Admin, Sandbox } from "@kilnbox/sdk";
import { chromium } from "playwright-core";

/** Enough for the charts to have a shape. */
const RUN_MS = 120_000;
const WORK = `
import hashlib, os, random, time
held = []
for step in range(10**6):
    held = held[-random.randint(4, 12):] + [os.urandom(20 * 2**20)]
    open(f"part-{step % 40}", "wb").write(held[-1][: 2**22])
    hashlib.pbkdf2_hmac("sha256", b"", b"", random.randint(10**5, 4 * 10**6))
    time.sleep(random.uniform(0.2, 3))`;

await using box = await Sandbox.create({ name: "fix-flaky-tests", isolation: "shared", metadata: { team: "agents" } });
await box.commands.start(["python3", "-c", WORK]);
await sleep(RUN_MS);

const browser = await chromium.launch({ executablePath: "/usr/bin/chromium" });
try {
  const page = await browser.newPage({ viewport: { width: 1360, height: 860 } });
  await page.goto((await new Admin().consoleLink()).url);
  await page.getByRole("link", { name: "fix-flaky-tests" }).click();
  await page.locator("canvas").nth(3).waitFor();
  await page.screenshot({ path: fileURLToPath(new URL("../docs/console.png", import.meta.url)) });
} finally {
  await browser.close();
}
