import { expect, onTestFinished, test } from "vitest";
import { launchBrowser, newPage } from "../support/console.ts";
import { cluster } from "../support/shared-cluster.ts";

test("the console shows a desktop without keeping it awake, and can take control of it", async () => {
  await using box = await cluster.create({ image: "desktop", isolation: "shared" });
  const browser = await launchBrowser();
  onTestFinished(() => browser.close());
  const page = await newPage(browser);
  await page.goto((await cluster.account.consoleLink()).url);
  await page.follow(box.id);
  await page.follow("Desktop");
  const view = page.frameLocator("iframe");
  await view.getByText("View only").waitFor();
  await box.update({ lifecycle: { idleTimeoutMs: 2000 } });
  await page.see("Looking at it doesn't wake it");
  await box.update({ lifecycle: { idleTimeoutMs: null } });
  await page.press("Wake it");
  await page.press("Take control");
  await view.getByText("Connected", { exact: true }).waitFor();
  await view.locator("canvas").click({ position: { x: 5, y: 200 } });
  await expect
    .poll(async () => (await box.desktop.act([{ action: "cursor_position" }])).results[0].coordinate[0])
    .toBeLessThan(20);
  if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/desktop.png` });
});
