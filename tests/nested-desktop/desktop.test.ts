import { randomUUID } from "node:crypto";
import { Secrets } from "@kilnbox/sdk";
import { beforeAll, describe, expect, test } from "vitest";
import { sizeOf, tabOf } from "../support/desktop.ts";
import { VMM_PROGRAMS } from "../support/host.ts";
import { cluster, sh } from "../support/shared-cluster.ts";
import { worldSaw } from "../support/world.ts";

const SECRET = randomUUID();
const WITH_RULES = { egress: { allow: ["api.test"] }, secrets: [{ name: "api" }] };
beforeAll(() => new Secrets(cluster.connection).set("api", { value: SECRET, hosts: ["api.test"] }).then(() => {}));

async function expectChromiumObeysRules(box) {
  await using page = await tabOf(box);
  await worldSaw();
  expect(await (await page.goto("https://api.test/private")).text()).toContain("hello");
  expect(await worldSaw()).toContainEqual(expect.objectContaining({ path: "/private", authorization: SECRET }));
  await expect(page.goto("http://other.test/")).rejects.toThrow("net::ERR_NAME_NOT_RESOLVED");
}

describe.each(Object.keys(VMM_PROGRAMS))("on %s", (runtime) => {
  async function create(settings) {
    const box = await cluster.create({ ...settings, runtime, lifecycle: { idleTimeoutMs: null } });
    expect([box.info.runtime, sizeOf(await box.desktop.screenshot())]).toEqual([runtime, [1280, 800]]);
    return box;
  }

  test("a desktop's terminal gets what is typed, also after a pause, and its Chromium obeys rules and trusts the proxy", async () => {
    await using box = await create({ image: "desktop", ...WITH_RULES });
    await box.desktop.click(64, 780);
    // The shell sets this title with its prompt. The terminal drops what is typed before it has a shell.
    await expect
      .poll(() => box.desktop.windows())
      .toMatchObject([{ title: expect.stringContaining("user@"), focused: true }]);
    await box.desktop.type("cat >typed\n");
    await expect.poll(() => sh(box, "pgrep -cx cat; true")).toBe("1");
    await box.pause();
    await box.desktop.type("héllo 你好\n");
    await expect.poll(() => box.files.read("/home/user/typed")).toBe("héllo 你好\n");
    await expectChromiumObeysRules(box);
  });

  test("a browser obeys rules and trusts the proxy", async () => {
    await using box = await create({ image: "browser", ...WITH_RULES });
    await expectChromiumObeysRules(box);
  });

  test.each(["browser", "desktop"])("%s works on the hardened tier", async (image) => {
    await using box = await create({ image, isolation: "hardened" });
    await using page = await tabOf(box);
    await page.goto("data:text/html,<title>Shop</title>");
    await expect.poll(async () => (await box.desktop.windows())[0]?.title).toBe("Shop - Chromium");
    await expect(page.goto("http://a.test/")).rejects.toThrow("net::ERR_");
  });
});
