// Drives E2B's desktop package for JavaScript. It prints its stream's URL, and waits for a line on stdin before it goes on.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createRequire } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";

const { Sandbox } = createRequire(`${process.env.CLIENTS}/`)("@e2b/desktop");

async function until(check) {
  for (let tries = 0; !(await check().catch(() => false)); await sleep(300))
    assert.ok(++tries < 200, `Never true: ${check}`);
}

const box = await Sandbox.create({ resolution: [1100, 700], metadata: JSON.parse(process.argv[2]) });
try {
  assert.deepEqual(await box.getScreenSize(), { width: 1100, height: 700 });
  await box.launch("xfce4-terminal");
  await until(async () => (await box.getWindowTitle(await box.getCurrentWindowId())).includes("Terminal"));
  // This search fails if any window closes while it runs.
  await until(async () => (await box.getApplicationWindows("xfce4-terminal")).includes(await box.getCurrentWindowId()));
  await box.write("echo typed >/tmp/typed");
  await box.press("enter");
  await until(async () => (await box.files.read("/tmp/typed")) === "typed\n");
  await box.leftClick(1000, 600);
  await box.doubleClick(1001, 600);
  await box.middleClick(1002, 600);
  await box.press("escape");
  await box.scroll("down", 1);
  await box.drag([1003, 600], [1010, 610]);
  assert.deepEqual(await box.getCursorPosition(), { x: 1010, y: 610 });
  assert.equal(Buffer.from(await box.screenshot()).readUInt32BE(16), 1100);
  await box.files.write("/tmp/page.html", '<title>Opened</title><body style="background: rgb(0, 128, 0)">');
  await box.open("file:///tmp/page.html");
  await until(async () => (await box.getWindowTitle(await box.getCurrentWindowId())).includes("Opened"));
  await box.stream.start({ requireAuth: true });
  console.log(box.stream.getUrl({ authKey: box.stream.getAuthKey() }));
  await once(process.stdin, "data");
  await box.stream.stop();
} finally {
  await box.kill();
}
process.exit();
