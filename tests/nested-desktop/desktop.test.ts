import { expect, test } from "vitest";
import { sizeOf } from "../support/desktop.ts";
import { VMM_PROGRAMS } from "../support/host.ts";
import { cluster, sh } from "../support/shared-cluster.ts";

test.each(Object.keys(VMM_PROGRAMS))(
  "on %s, a desktop is drawn, its terminal gets what is typed, also after a pause, and its Chromium answers",
  async (runtime) => {
    await using box = await cluster.create({ image: "desktop", runtime, lifecycle: { idleTimeoutMs: null } });
    expect([box.info.runtime, sizeOf(await box.desktop.screenshot())]).toEqual([runtime, [1280, 800]]);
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
    expect((await box.browser.url()).cdpUrl).toMatch(/^wss?:/);
    await expect.poll(() => box.desktop.windows()).toHaveLength(2);
  },
  40 * 60_000,
);
