import { LIMITS } from "@kilnbox/model";
import fc from "fast-check";
import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { colourAt, IN_TEXT, MACHINES, ON_GREEN, openWitness, sizeOf, tabOf } from "../support/desktop.ts";
import { cluster, sh } from "../support/shared-cluster.ts";

const AWKWARD = `--help -e $(reboot) \`id\` 'a' "b" \\n %s {x}; ÄäẞßİıΣς Привет 你好，世界 こんにちは 한국어 مرحبا שלום ไทย ﹪＠（ e\u0301 ´\`^~¨ €\u00a0½ 👩‍👩‍👧‍👦🇩🇪 𝕏𠮷\nline two\n`;

describe.each(MACHINES)("on $label", ({ settings }) => {
  let box;
  let page;
  const act = (...actions) => box.desktop.act(actions);
  const post = (body, headers) => cluster.api("POST", `/v1/sandboxes/${box.id}/desktop/actions`, { body, headers });
  const [x, y] = ON_GREEN;

  beforeAll(async () => {
    box = await cluster.create({ ...settings, image: "browser" });
    page = await openWitness(box);
  });
  beforeEach(async () => {
    await box.desktop.click(...IN_TEXT);
    await expect.poll(async () => (await page.seen("mouseup")).at(-1)).toMatchObject({ x: IN_TEXT[0], button: 0 });
    await page.reset();
  });
  afterAll(() => box?.kill());

  test("a page gets the five kinds of click, where they were made and with the keys that were held", async () => {
    const kinds = ["left_click", "right_click", "middle_click", "double_click", "triple_click"];
    await act(...kinds.map((action, at) => ({ action, coordinate: [x + 30 * at, y], text: at ? null : "shift" })));
    await expect
      .poll(async () => (await page.seen("mousedown")).map((each) => [each.x - x, each.y, each.button, each.detail]))
      .toEqual([
        [0, y, 0, 1],
        [30, y, 2, 1],
        [60, y, 1, 1],
        ...[1, 2].map((count) => [90, y, 0, count]),
        ...[1, 2, 3].map((count) => [120, y, 0, count]),
      ]);
    expect((await page.seen("mousedown")).map(({ shiftKey }) => shiftKey)).toEqual([true, ...Array(7).fill(false)]);
  });

  test("a page gets a drag, a move, and a button's two halves", async () => {
    const { results } = await act(
      { action: "left_click_drag", start_coordinate: [x, y], coordinate: [x + 200, y + 100] },
      { action: "mouse_move", coordinate: [x + 5, y + 50] },
      { action: "left_mouse_down" },
      { action: "left_mouse_up", coordinate: [x + 6, y + 80] },
      { action: "cursor_position" },
    );
    expect(results).toEqual([{}, {}, {}, {}, { coordinate: [x + 6, y + 80] }]);
    await expect
      .poll(async () =>
        (await page.seen("mousedown", "mouseup")).map((each) => `${each.type} ${each.x - x} ${each.y - y}`),
      )
      .toEqual(["mousedown 0 0", "mouseup 200 100", "mousedown 5 50", "mouseup 6 80"]);
    expect(await page.seen("mousemove")).toContainEqual(expect.objectContaining({ buttons: 1, x: x + 200 }));
  });

  test.each([
    ["down", "deltaY", 1],
    ["up", "deltaY", -1],
    ["right", "deltaX", 1],
    ["left", "deltaX", -1],
  ])("a page gets a scroll %s", async (scroll_direction, axis, sign) => {
    await act({ action: "scroll", coordinate: ON_GREEN, scroll_direction, scroll_amount: 3 });
    const total = async () => (await page.seen("wheel")).reduce((sum, each) => sum + each[axis], 0);
    await expect.poll(total).toBe(3 * 120 * sign);
  });

  test("clicks in a row keep coming while the helper gets no processor time, so a triple click stays one", async () => {
    // Playwright reaches the page through the helper, so the count is read from the window's title.
    await page.evaluate(
      `clicks = 0; onwheel = ({ deltaY }) => { document.title = (clicks += deltaY / 120) + " clicks" }`,
    );
    const clicks = async () => Number((await sh(box, "xwininfo -root -tree")).match(/(\d+) clicks/)?.[1] ?? 0);
    const scrolled = act({ action: "scroll", coordinate: ON_GREEN, scroll_direction: "down", scroll_amount: 200 });
    await expect.poll(clicks).toBeGreaterThan(0);
    await sh(box, "pkill -STOP python3");
    try {
      await expect.poll(clicks).toBe(200);
    } finally {
      await sh(box, "pkill -CONT python3");
      await scrolled;
    }
  });

  test("a page gets keys by xdotool's names, repeated, and held for as long as was asked", async () => {
    await act(
      { action: "key", text: "a B plus é U4F60 enter" },
      { action: "key", text: "x", repeat: 3 },
      { action: "key", text: "shift+Left BackSpace" },
      { action: "hold_key", text: "ctrl", duration: 0.3 },
    );
    await expect.poll(page.text).toBe("aB+é你\nxx");
    const held = async () => (await page.seen("keydown", "keyup")).filter(({ key }) => key === "Control");
    await expect.poll(held).toHaveLength(2);
    const [down, up] = await held();
    expect(up.timeStamp - down.timeStamp).toBeGreaterThan(250);
  });

  test("typing is exact for awkward text, with Caps Lock on too", async () => {
    await act({ action: "key", text: "Caps_Lock" }, { action: "type", text: AWKWARD }, { action: "key", text: "q" });
    await box.desktop.press("Caps_Lock");
    await expect.poll(page.text).toBe(`${AWKWARD}Q`);
  });

  test("typing is exact for any Unicode text", async () => {
    const character = fc.string({ unit: "binary", minLength: 1, maxLength: 1 }).filter((each) => !/\p{Cc}/u.test(each));
    const text = fc.sample(fc.oneof(character, fc.string({ unit: "grapheme" })), { seed: 20, numRuns: 120 }).join("");
    await box.desktop.type(text);
    await expect.poll(page.text).toBe(text);
  });

  test("a wrong key, point or character is a 400 that names it, and nothing is done", async () => {
    for (const [wrong, named] of [
      [{ action: "key", text: "ctrl+Entre" }, 'actions.1: There is no key named "Entre"'],
      [{ action: "left_click", text: "--help" }, 'no key named "--help"'],
      [{ action: "left_click", coordinate: [1280, 5] }, "[1280, 5] is off the screen"],
      [{ action: "left_click_drag", start_coordinate: [-1, 0], coordinate: [1, 1] }, "[-1, 0] is off the screen"],
      [{ action: "zoom", region: [10, 10, 10, 20] }, "[10, 10, 10, 20] is empty"],
      [{ action: "type", text: "bell\u0007" }, "U+0007"],
      [{ action: "wait", duration: LIMITS.maxActionSeconds + 1 }, "actions.1.duration"],
      [{ action: "sing" }, "actions.1.action"],
    ]) {
      const { status, json } = await post({ actions: [{ action: "type", text: "no" }, wrong] });
      expect([status, json.detail]).toEqual([400, expect.stringContaining(named)]);
    }
    await box.desktop.type("yes");
    await expect.poll(page.text).toBe("yes");
  });

  test("a repeat with the same Idempotency-Key types nothing more", async () => {
    const [body, key] = [{ actions: [{ action: "type", text: "once" }] }, { "idempotency-key": "k" }];
    expect((await Promise.all([post(body, key), post(body, key)])).map(({ status }) => status)).toEqual([200, 200]);
    expect((await post({ actions: [] }, key)).json.code).toBe("idempotency_mismatch");
    await box.desktop.type(".");
    await expect.poll(page.text).toBe("once.");
  });

  test("a caller who leaves has its keys released, and its other actions left undone", async () => {
    const left = new AbortController();
    const actions = [
      { action: "hold_key", text: "shift", duration: 200 },
      { action: "type", text: "late" },
    ];
    const acting = box.desktop.act(actions, { signal: left.signal }).catch(() => {});
    await expect.poll(() => page.seen("keydown")).not.toEqual([]);
    left.abort();
    await acting;
    await box.desktop.press("a");
    await expect.poll(page.text).toBe("a");
  });

  test("a screenshot shows the page: whole, in part, scaled, as JPEG and zoomed", async () => {
    const region = [700, 300, 800, 350];
    const [whole, part, small, jpeg] = await Promise.all(
      [{}, { region }, { scale: 0.5 }, { format: "jpeg" }].map((options) => box.desktop.screenshot(options)),
    );
    const { results, screenshot } = await box.desktop.act([{ action: "zoom", region }], { screenshot: true });
    expect([whole, part, small, results[0].image, screenshot].map(sizeOf)).toEqual([
      [1280, 800],
      [100, 50],
      [640, 400],
      [1280, 640],
      [1280, 800],
    ]);
    expect(await colourAt(box, whole, ON_GREEN)).toEqual([0, 128, 0]);
    expect(await colourAt(box, results[0].image, [5, 5])).toEqual([0, 128, 0]);
    expect([jpeg[0], jpeg[1], (await colourAt(box, jpeg, ON_GREEN))[1]]).toEqual([0xff, 0xd8, 128]);
    await expect(box.desktop.screenshot({ region: [0, 0, 2000, 5] })).rejects.toMatchObject({ status: 400 });
  });

  test("the clipboard goes both ways", async () => {
    await box.desktop.writeClipboard(AWKWARD);
    await box.desktop.press("ctrl+v");
    await expect.poll(page.text).toBe(AWKWARD);
    await act({ action: "type", text: "more" }, { action: "key", text: "ctrl+a ctrl+c" });
    await expect.poll(() => box.desktop.readClipboard()).toBe(`${AWKWARD}more`);
    for (const text of ["[".repeat(LIMITS.maxClipboardBytes), ""]) {
      await box.desktop.writeClipboard(text);
      expect((await box.desktop.readClipboard()) === text).toBe(true);
    }
  });
});

describe.each(MACHINES)("the desktop image, on $label", ({ settings }) => {
  let box;
  const windowOf = async (app) => {
    const find = async () => (await box.desktop.windows()).find((each) => each.app.toLowerCase() === app);
    await expect.poll(find).toMatchObject({ focused: true });
    return find();
  };

  beforeAll(async () => {
    box = await cluster.create({ ...settings, image: "desktop", desktop: { width: 1024, height: 768 } });
  });
  afterAll(() => box?.kill());

  test("its panel opens a file manager and a terminal, which gets a long text exactly", async () => {
    expect([await box.desktop.windows(), sizeOf(await box.desktop.screenshot())]).toEqual([[], [1024, 768]]);
    await box.desktop.click(64, 748);
    // The shell sets this title with its prompt. The terminal drops what is typed before it has a shell.
    await expect.poll(() => box.desktop.windows()).toMatchObject([{ title: expect.stringContaining("user@") }]);
    const terminal = await windowOf("lxterminal");
    await box.desktop.click(104, 748);
    await windowOf("pcmanfm");
    // A program that is starting may raise its window again. Once it has read a key, it has started.
    await box.desktop.type("\t");
    await box.desktop.focus(terminal.id);
    expect((await box.desktop.windows())[0]).toEqual(terminal);
    await expect(box.desktop.focus(7)).rejects.toMatchObject({ code: "not_found" });
    await sh(box, "pkill -STOP -x openbox");
    await expect(box.desktop.focus(terminal.id)).rejects.toMatchObject({ code: "desktop_failed" });
    await sh(box, "pkill -CONT -x openbox");

    await box.desktop.type("stty -echo; cat >typed\n");
    await expect.poll(() => sh(box, "pgrep -cx cat; true")).toBe("1");
    const text = `${AWKWARD}\t${"The quick brown fox, 0123456789 ~!@#$%^&*()_+{}|:<>?\n".repeat(400)}`;
    await box.desktop.type(text);
    await expect.poll(() => box.files.read("/home/user/typed")).toBe(text);
  });

  test("it has fonts for Chinese, Japanese, Korean and emoji", async () => {
    for (const point of ["4f60", "3053", "d55c", "1f600"])
      expect(await sh(box, `fc-list :charset=${point} family`)).toContain("Noto");
  });

  test("its Chromium is the same from the panel, from xdg-open and through cdpUrl", async () => {
    await box.desktop.click(24, 748);
    await windowOf("chromium");
    await box.files.write("/tmp/opened.html", "<title>Opened</title>");
    await sh(box, "xdg-open /tmp/opened.html");
    await using page = await tabOf(box);
    const titles = () =>
      Promise.all(
        page
          .context()
          .pages()
          .map((each) => each.title()),
      );
    await expect.poll(async () => (await titles()).sort()).toEqual(["", "Opened"]);
    expect((await box.desktop.windows()).filter(({ app }) => app === "Chromium")).toHaveLength(1);
  });

  test("it outlasts the loss of its helper and of its X server, and keeps its size through a boot", async () => {
    await box.desktop.resize({ width: 1501, height: 901 });
    const size = () => box.desktop.screenshot().then(sizeOf, String);
    for (const kill of ["true", "pkill python3", "pkill -KILL Xtigervnc"]) {
      await sh(box, kill);
      await expect.poll(size).toEqual([1501, 901]);
    }
    await box.pause({ memory: false });
    expect(await size()).toEqual([1501, 901]);
  });
});

test("an action that outlasts the idle timeout keeps the sandbox awake, and an open browser connection doesn't", async () => {
  await using box = await cluster.create({ isolation: "shared", image: "browser" });
  await using page = await openWitness(box);
  const acting = box.desktop.act([{ action: "hold_key", text: "shift", duration: 4 }]);
  await expect.poll(() => page.seen("keydown")).not.toEqual([]);
  await box.update({ lifecycle: { idleTimeoutMs: 1000 } });
  expect(await acting).toMatchObject({ results: [{}] });
  await expect.poll(async () => (await box.refresh()).state).toBe("paused");
});

test("a sandbox with no desktop says so, and a create that asks for one leaves nothing", async () => {
  const refusal = { code: "unsupported", message: expect.stringContaining("has no desktop") };
  const settings = { isolation: "shared", desktop: { width: 800, height: 600 } };
  await using box = await cluster.create({ isolation: "shared" });
  for (const call of [box.desktop.screenshot(), box.desktop.url(), box.browser.url(), cluster.create(settings)].map(
    (each) => each.catch((error) => error),
  ))
    expect(await call).toMatchObject(refusal);
});
