import { once } from "node:events";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import WebSocket from "ws";
import { IN_TEXT, MACHINES, ON_GREEN, openVisitor, openWitness } from "../support/desktop.ts";
import { cluster, sh } from "../support/shared-cluster.ts";

/** The viewer's own bar is above the screen. */
const BAR = 32;
const statusOf = (page) => () => page.getByRole("status").textContent();
const pixelOf = (page) => () =>
  page.evaluate(`[...document.querySelector("#screen canvas").getContext("2d").getImageData(${ON_GREEN}, 1, 1).data]`);

describe.each(MACHINES)("on $label", ({ settings }) => {
  let box;
  let witness;
  let visitor;
  async function view(options) {
    const [signed, page] = [await box.desktop.url(options), await visitor.newPage()];
    await page.goto(signed.url);
    await expect.poll(statusOf(page)).toBe(options?.viewOnly ? "View only" : "Connected");
    return Object.assign(page, { signed });
  }

  beforeAll(async () => {
    box = await cluster.create({ ...settings, image: "browser" });
    [witness, visitor] = [await openWitness(box), await openVisitor()];
  });
  afterAll(() => Promise.all([box?.kill(), visitor?.[Symbol.asyncDispose]()]));

  test("a browser shows the screen, and has the mouse, the keyboard and the clipboard", async () => {
    await using page = await view();
    await expect.poll(pixelOf(page)).toEqual([0, 128, 0, 255]);
    await page.mouse.click(IN_TEXT[0] + 7, IN_TEXT[1] + BAR);
    await expect
      .poll(() => witness.seen("mouseup"))
      .toContainEqual(expect.objectContaining({ x: IN_TEXT[0] + 7, y: IN_TEXT[1] }));
    await page.keyboard.type("Typed, ");
    await page.getByRole("button", { name: "Clipboard" }).click();
    await page.getByRole("textbox").fill("pasted 世界");
    await page.mouse.click(IN_TEXT[0], IN_TEXT[1] + BAR);
    await page.keyboard.press("Control+v");
    await expect.poll(witness.text).toBe("Typed, pasted 世界");
    await page.keyboard.press("Control+a");
    await page.keyboard.press("Control+c");
    await expect.poll(() => page.inputValue("#clipboard")).toBe("Typed, pasted 世界");
  });

  test("a view-only URL shows the screen, and gives a client that tries no input and no clipboard", async () => {
    await using page = await view({ viewOnly: true });
    await expect.poll(pixelOf(page)).toEqual([0, 128, 0, 255]);

    /** Presses a key, clicks, and sets the clipboard, by the VNC protocol. Gives all that the server has said. */
    async function meddle(url) {
      const [socket, said] = [new WebSocket(`${url.replace("http", "ws")}/socket`), []];
      socket.on("message", (data) => said.push(data));
      const steps = ["RFB 003.008\n", [1], [1]];
      for (const step of steps) await once(socket, "message").then(() => socket.send(Buffer.from(step)));
      await once(socket, "message");
      const key = (down) => [4, down, 0, 0, 0, 0, 0, "k".charCodeAt(0)];
      const pointer = (buttons) => [5, buttons, 0, 200, 1, 200];
      const cutText = [6, 0, 0, 0, 0, 0, 0, 1, "c".charCodeAt(0)];
      const askForPixel = [3, 0, 0, 0, 0, 0, 0, 1, 0, 1];
      socket.send(Buffer.from([...pointer(1), ...pointer(0), ...key(1), ...key(0), ...cutText, ...askForPixel]));
      await once(socket, "message");
      return { socket, said: () => Buffer.concat(said).toString("latin1") };
    }
    await witness.reset();
    await box.desktop.writeClipboard("before");
    const watcher = await meddle(page.signed.url);
    expect(await box.desktop.readClipboard()).toBe("before");
    // The same messages do work with a full URL.
    const user = await meddle((await box.desktop.url()).url);
    await expect.poll(witness.text).toBe("k");
    expect([await box.desktop.readClipboard(), (await witness.seen("mousedown")).length]).toEqual(["c", 1]);
    await box.desktop.writeClipboard("secret");
    await expect.poll(user.said).toContain("secret");
    expect(watcher.said()).not.toContain("secret");
    for (const { socket } of [watcher, user]) socket.close();
  });

  test("a revocation and an expiry each end a view, and the page says which", async () => {
    await using revoked = await view();
    await box.revokeUrl(revoked.signed.id);
    await expect.poll(() => revoked.getByRole("alert").textContent()).toContain("was revoked");
    await using brief = await view({ ttlMs: 8000 });
    await expect.poll(() => brief.getByRole("alert").textContent()).toContain("has expired");
  });

  test("the page says so if the visitor's address isn't allowed", async () => {
    const { url } = await box.desktop.url({ allowFrom: ["192.0.2.0/24"] });
    await using page = await visitor.newPage();
    await page.goto(url);
    await expect.poll(() => page.getByRole("alert").textContent()).toMatch(/address/);
  });

  test("a recording plays in a browser, and one of a busy screen stops within its size", async () => {
    const { recordings } = box.desktop;
    const { id } = await recordings.start();
    for (const refused of [
      () => recordings.start(),
      () => recordings.download(id),
      () => box.desktop.resize({ width: 800, height: 600 }),
    ])
      await expect(refused()).rejects.toMatchObject({ code: "recording_in_progress" });
    await box.desktop.act([{ action: "wait", duration: 2 }]);
    const { sizeBytes } = await recordings.stop(id);
    const video = Buffer.from(await new Response(await recordings.download(id)).arrayBuffer());
    expect(video.length).toBe(sizeBytes);
    await using page = await visitor.newPage();
    await page.setContent(`<video muted src="data:video/mp4;base64,${video.toString("base64")}"></video>`);
    const played = await page.evaluate(`(async () => {
      const [video, canvas] = [document.querySelector("video"), new OffscreenCanvas(1280, 800).getContext("2d")];
      await Promise.all([video.play(), new Promise((ended) => { video.onended = ended; })]);
      canvas.drawImage(video, 0, 0);
      return { seconds: video.duration, width: video.videoWidth, pixel: [...canvas.getImageData(${ON_GREEN}, 1, 1).data] };
    })()`);
    expect([played.seconds > 1, played.width, played.pixel.map((value) => Math.round(value / 128))]).toEqual([
      true,
      1280,
      [0, 1, 0, 2],
    ]);

    const noise = await box.commands.start(
      `ffplay -loglevel error -fs -f lavfi 'nullsrc=s=320x200:r=5,geq=random(1)*255:128:128'`,
    );
    const limited = await recordings.start({ maxSizeMb: 5, fps: 5 });
    await expect.poll(async () => (await recordings.list())[0]).toMatchObject({ id: limited.id, state: "stopped" });
    await noise.kill();
    expect((await recordings.list())[0].sizeBytes).toSatisfy((bytes) => bytes > 2 ** 20 && bytes <= 5 * 2 ** 20);
    expect(
      await sh(box, `ffmpeg -v error -i /var/lib/kilnbox-desktop/recordings/${limited.id}.mp4 -f null - 2>&1`),
    ).toBe("");
    await Promise.all([id, limited.id].map((each) => recordings.delete(each)));
    expect(await recordings.list()).toEqual([]);
    await expect(recordings.download("../../../etc/passwd")).rejects.toMatchObject({ code: "not_found" });
  });

  test("a view lets a pause stand, and returns when the sandbox runs again", async () => {
    await using page = await view();
    await using watcher = await view({ viewOnly: true });
    const statuses = () => Promise.all([page, watcher].map((each) => statusOf(each)()));
    for (const wake of [() => box.resume(), () => page.getByRole("button", { name: "Wake it" }).click()]) {
      await box.pause();
      await expect.poll(statuses).toEqual(["Paused", "Paused"]);
      expect((await box.refresh()).state).toBe("paused");
      await wake();
      await expect.poll(statuses).toEqual(["Connected", "View only"]);
      await expect.poll(pixelOf(page)).toEqual([0, 128, 0, 255]);
    }
    await box.kill();
    await expect.poll(() => page.getByRole("alert").textContent()).toContain("has ended");
  });
});
