import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { WebSocket } from "ws";
import { quote, run, TOP } from "./support/host.ts";
import { startRelay } from "./support/relay.ts";
import { open, refusalOf } from "./support/screen.ts";
import { cluster } from "./support/shared-cluster.ts";
import { RUNTIME_TIERS } from "./support/tiers.ts";

describe.each(RUNTIME_TIERS)("%s", (isolation) => {
  let box;
  beforeAll(async () => {
    box = await cluster.create({ isolation });
  });
  afterAll(() => box.kill());

  test("a shell has its size, is resized, survives Ctrl-C, and is attached to again", async () => {
    const terminal = await box.pty.create({ cols: 100, rows: 30, user: "user" });
    const first = await open(terminal);
    first.type("kept=$((6 * 7)); echo $(locale charmap) $(stty size) $TERM $(stat -c %U $(tty))\r");
    await first.shows("UTF-8 30 100 xterm-256color user");
    first.socket.send(JSON.stringify({ type: "resize", cols: 120, rows: 40 }));
    first.type("sh -c 'stty size; exec sleep 600'\r");
    await first.shows("40 120");
    first.type("\x03");
    await expect.poll(async () => (await box.commands.run("pgrep -x sleep")).exitCode).toBe(1);
    first.socket.terminate();

    const second = await open(terminal, first.bytes.length);
    await terminal.resize({ cols: 90, rows: 20 });
    second.type("echo $kept $(stty size); exit 9\r");
    expect(await second.closed).toBe(1000);
    expect(second.bytes.toString()).toContain("42 20 90");
    expect(second.bytes.toString()).not.toContain("UTF-8");
    expect(second.notices).toMatchObject([{ type: "exit", exitCode: 9 }]);
  });

  test("bytes that aren't text pass through a terminal, to the last", async () => {
    const screen = await open(await box.pty.create({ command: "printf 'ok\\377ok'; head -c 200000 /dev/zero" }));
    await screen.closed;
    expect([screen.bytes.toString("latin1", 0, 5), screen.bytes.length]).toEqual(["ok\xffok", 200_005]);
  });

  test("a bad message ends the socket with a reason, and not the shell", async () => {
    const terminal = await box.pty.create();
    const screen = await open(terminal);
    screen.socket.send("ls");
    expect([await screen.closed, screen.notices]).toMatchObject([1011, [{ type: "problem", code: "invalid_request" }]]);
    expect(await terminal.info()).toMatchObject({ pty: true, exit: null });
    const { url, headers } = box.pty.attach("pnone").socket();
    expect(await refusalOf(new WebSocket(url, { headers }))).toMatchObject({ code: "process_not_found" });
    expect(await refusalOf(new WebSocket(terminal.socket().url))).toMatchObject({ code: "unauthenticated" });
  });
});

test("`kilnbox shell` carries vi inside tmux, across a resize, a cut connection and a detach", async () => {
  await using box = await cluster.create({ isolation: "shared" });
  using relay = await startRelay(cluster.url);
  const server = ["tmux", "-u", "-f", "/dev/null", "-L", `kilnbox-${randomUUID()}`];
  const tmux = async (...args) =>
    (
      await run([...server, ...args], {
        env: { ...process.env, KILNBOX_URL: relay.url, KILNBOX_API_KEY: cluster.apiKey },
      })
    ).stdout;
  const shows = (text) => expect.poll(() => tmux("capture-pane", "-p", "-J")).toMatch(text);
  const type = (...keys) => tmux("send-keys", ...keys);
  const shell = `${quote(join(TOP, "kilnbox"))} shell`;
  await tmux(
    "new-session",
    "-d",
    "-x",
    "100",
    "-y",
    "30",
    `${shell} ${box.id}; read id; ${shell} --attach $id ${box.id}; echo exit $?; read`,
  );
  try {
    await shows("root@");
    await type("tmux new 'vi note; bash'", "Enter");
    await shows(/~\s+"note".*\s+\[0\]/);
    await type("ihé", "Escape");
    await shows("hé");
    relay.cut();
    // Typed until it takes, since keys in the instant of a cut are lost.
    await expect.poll(() => type("Escape", ":w", "Enter").then(() => box.files.read("note"))).toBe("hé\n");
    await type("Escape", ":q", "Enter");
    await tmux("resize-window", "-x", "120", "-y", "40");
    await expect.poll(async () => (await box.commands.run("tmux display -p '#{client_width}'")).stdout).toBe("120\n");
    await type("exit", "Enter");
    await shows("[exited]");
    await type("Enter", "~.");
    await shows(/--attach p\w+/);
    await type(/--attach (p\w+)/.exec(await tmux("capture-pane", "-p", "-J"))[1], "Enter");
    // The replay has tmux's queries in it. If they were answered, the answers would be typed ahead of this command.
    await shows(/\[exited\].*\[exited\]/s);
    await type("exit 6", "Enter");
    await shows(/# exit 6\s+exit\s+exit 6/);
  } finally {
    await tmux("kill-server");
  }
});
