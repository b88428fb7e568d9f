import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { Secrets } from "@kilnbox/sdk";
import { chromium } from "playwright-core";
import puppeteer from "puppeteer-core";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import WebSocket from "ws";
import { MACHINES, sizeOf, tabOf } from "../support/desktop.ts";
import { SCRATCH } from "../support/host.ts";
import { FULL } from "../support/scale.ts";
import { cluster, sh } from "../support/shared-cluster.ts";
import { worldSaw } from "../support/world.ts";

const SITE = "http://localhost:8000";
const PAGE = `<title>Shop</title><input type="file"><a href="report.csv" download>Report</a>`;
const LARGE = "0123456789".repeat(500_000);
const work = mkdtempSync(`${SCRATCH}/kilnbox-desktop-`);
afterAll(() => rmSync(work, { recursive: true }));

async function serveSite(box) {
  await box.files.write("/srv/index.html", PAGE);
  await box.files.write("/srv/report.csv", "a,b\n1,2\n");
  await box.commands.start("python3 -m http.server -d /srv 8000");
  await box.ports.waitFor(8000);
}

describe.each(MACHINES)("on $label", ({ settings, keepsMemory }) => {
  let box;
  beforeAll(async () => {
    box = await cluster.create({ ...settings, image: "browser" });
    await serveSite(box);
  });
  afterAll(() => box?.kill());

  test("stock Playwright navigates, uploads, downloads and takes screenshots", async () => {
    await using page = await tabOf(box);
    await page.goto(SITE);
    expect(await page.title()).toBe("Shop");
    writeFileSync(`${work}/large.txt`, LARGE);
    await page.setInputFiles("input", `${work}/large.txt`);
    expect((await page.evaluate("document.querySelector('input').files[0].text()")) === LARGE).toBe(true);
    const [download] = await Promise.all([page.waitForEvent("download"), page.click("a")]);
    expect(Buffer.from(await box.browser.readDownload(download)).toString()).toBe("a,b\n1,2\n");
    expect(sizeOf(await page.screenshot())[0]).toBe(1280);

    const own = await page
      .context()
      .browser()
      .newContext({ viewport: { width: 400, height: 300 } });
    const other = await own.newPage();
    other.setDefaultTimeout(0);
    await other.goto(SITE);
    expect(sizeOf(await other.screenshot())).toEqual([400, 300]);
    await own.close();
  });

  test("stock Puppeteer does the same, beside Playwright", async () => {
    await using watcher = await tabOf(box);
    const browser = await puppeteer.connect({ browserWSEndpoint: (await box.browser.url()).cdpUrl });
    const page = await browser.newPage();
    page.setDefaultTimeout(0);
    await page.goto(`${SITE}/?puppeteer`);
    await expect
      .poll(() =>
        watcher
          .context()
          .pages()
          .map((each) => each.url()),
      )
      .toContain(page.url());
    await watcher[Symbol.asyncDispose]();

    await box.files.write("/tmp/upload.txt", "from the sandbox");
    await (await page.$("input")).uploadFile("/tmp/upload.txt");
    expect(await page.evaluate("document.querySelector('input').files[0].text()")).toBe("from the sandbox");
    await page.click("a");
    await expect.poll(() => box.files.read("/home/user/Downloads/report.csv")).toBe("a,b\n1,2\n");
    expect(sizeOf(await page.screenshot())).toEqual([800, 600]);
    await page.close();
    await browser.disconnect();
  });

  test.runIf(keepsMemory)("a fork has its parent's tabs and cookies, and so has a sandbox after a pause", async () => {
    await using page = await tabOf(box);
    await page.goto(`${SITE}/?cart`);
    await page.evaluate("document.cookie = 'session=signed-in'; window.basket = ['pear']");
    const children = await box.fork();
    await using child = children[0];
    await box.pause();
    for (const each of [child, box]) {
      await using tab = await tabOf(each);
      expect(await tab.evaluate("[location.search, document.cookie, basket]")).toEqual([
        "?cart",
        "session=signed-in",
        ["pear"],
      ]);
      expect((await tab.reload()).ok()).toBe(true);
    }
  });

  test("a Chromium which has been closed starts again at the next connection", async () => {
    const { cdpUrl } = await box.browser.url();
    await (await puppeteer.connect({ browserWSEndpoint: cdpUrl })).close();
    await expect.poll(() => sh(box, "pgrep -cx chromium; true")).toBe("0");
    const browser = await chromium.connectOverCDP(cdpUrl, { timeout: 0 });
    expect(
      browser
        .contexts()[0]
        .pages()
        .map((each) => each.url()),
    ).toEqual(["about:blank"]);
    await browser.close();
  });

  test("Chromium obeys egress rules, and trusts the proxy that adds a secret", async () => {
    const [secrets, value] = [new Secrets(cluster.connection), randomUUID()];
    await secrets.set("api", { value, hosts: ["api.test"] });
    const network = { egress: { allow: ["api.test", "a.test"] }, secrets: [{ name: "api" }] };
    await using holder = await cluster.create({ ...settings, image: "browser", ...network });
    await using page = await tabOf(holder);
    await worldSaw();
    expect(await (await page.goto("https://api.test/private")).text()).toContain("hello");
    expect(await worldSaw()).toContainEqual(expect.objectContaining({ path: "/private", authorization: value }));
    expect((await page.goto("http://a.test/")).ok()).toBe(true);
    await expect(page.goto("http://other.test/")).rejects.toThrow("net::ERR_NAME_NOT_RESOLVED");
    await secrets.delete("api");
  });
});

test.each(["browser", "desktop"])("%s works on the hardened tier", async (image) => {
  await using box = await cluster.create({ isolation: "hardened", image });
  await serveSite(box);
  await using page = await tabOf(box);
  await page.goto(SITE);
  await expect.poll(async () => (await box.desktop.windows())[0].title).toBe("Shop - Chromium");
  await expect(page.goto("http://a.test/")).rejects.toThrow("net::ERR_");
});

test("neither the view nor the debugging protocol has a port, and a URL's end cuts the browser off", async () => {
  await using box = await cluster.create({ isolation: "shared", image: "browser" });
  const [revoked, brief] = [await box.browser.url(), await box.browser.url({ ttlMs: 3000 })];
  const sockets = [revoked, brief].map(({ cdpUrl }) => new WebSocket(cdpUrl));
  const closed = sockets.map((socket) => once(socket, "close"));
  await Promise.all(sockets.map((socket) => once(socket, "open")));
  expect([await box.ports.list(), await sh(box, "ss -Hltn")]).toEqual([[], ""]);
  await box.revokeUrl(revoked.id);
  await Promise.all(closed);
  for (const { cdpUrl } of [revoked, brief]) await expect(chromium.connectOverCDP(cdpUrl)).rejects.toThrow("401");
});

test.runIf(FULL)("an image that is built on browser has its desktop, and its own start command", async () => {
  const dockerfile = "FROM kilnbox.local/browser\nRUN echo '<title>Built</title>' >/srv/index.html";
  const start = { cmd: "python3 -m http.server -d /srv 8000", readyPort: 8000 };
  await cluster.images.build({ name: "kiosk", dockerfile, start });
  await using box = await cluster.create({ isolation: "shared", image: "kiosk" });
  await using page = await tabOf(box);
  await page.goto(SITE);
  expect(await page.title()).toBe("Built");
});
