import { Sandbox } from "@kilnbox/sdk";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { untilNodesReach } from "./support/node-clock.ts";
import { startRelay } from "./support/relay.ts";
import { FULL, scaled } from "./support/scale.ts";
import { cluster, sh } from "./support/shared-cluster.ts";
import { NATIVE_SPEED_TIERS, testAtNativeSpeed } from "./support/tiers.ts";

const MIB = 2 ** 20;

describe.each(NATIVE_SPEED_TIERS)("%s", (isolation) => {
  const slowTest = testAtNativeSpeed(isolation);
  let box;
  beforeAll(async () => {
    box = await cluster.create({ isolation });
  });
  afterAll(() => box.kill());
  const through = (relay) => Sandbox.connect(box.id, { ...cluster.connection, url: relay.url });

  test("a character that is written a byte at a time arrives whole, in callbacks and in the result", async () => {
    const seen = { stdout: [], stderr: [] };
    const command = "for byte in f0 9f 94 a5; do printf \\\\x$byte; printf \\\\x$byte >&2; sleep 0.05; done";
    const live = await box.commands.run(command, {
      onStdout: (text) => seen.stdout.push(text),
      onStderr: (text) => seen.stderr.push(text),
    });
    expect(seen).toEqual({ stdout: ["🔥"], stderr: ["🔥"] });
    for (const result of [live, await box.commands.run(command)])
      expect(result).toMatchObject({ stdout: "🔥", stderr: "🔥", exitCode: 0 });
    expect((await box.commands.run("printf '\\nx\\n\\n\\ny\\r\\nz'")).stdout).toBe("\nx\n\n\ny\r\nz");
  });

  test("a flood passes whole through a callback, and the result keeps its ends", async () => {
    const size = scaled(16 * MIB, 2048 * MIB);
    const command = `echo head; head -c ${size} /dev/zero; echo tail; exit 3`;
    let streamed = 0;
    const count = (text) => {
      streamed += text.length;
    };
    // On a busy host, 2 GiB can take longer than a command's default timeout.
    const run = (options) => box.commands.run(command, { timeoutMs: 3_600_000, ...options });
    for (const result of [await run({ onStdout: count }), await run()]) {
      expect([result.exitCode, result.stdout.replace(/\0+/, ""), result.stdout.length + result.omittedBytes]).toEqual([
        3,
        "head\ntail\n",
        size + 10,
      ]);
      expect(result.stdout.length).toBeLessThan(1.2 * MIB);
    }
    expect(streamed).toBe(size + 10);
  });

  slowTest("a cut connection is picked up, and one that stays cut names the process", async () => {
    using relay = await startRelay(cluster.url);
    const far = await through(relay);
    const command = `echo begun; sleep ${scaled(1, 20)}; echo end; exit 7`;
    let cuts = 0;
    expect(await far.commands.run(command, { onStdout: () => cuts++ || relay.cut() })).toMatchObject({
      stdout: "begun\nend\n",
      exitCode: 7,
    });

    const lost = far.commands.run("sleep 601").catch((error) => error);
    await expect.poll(async () => (await box.commands.list()).at(-1).command).toBe("sleep 601");
    relay.close();
    expect(await lost).toMatchObject({
      code: "connection_failed",
      message: expect.stringContaining((await box.commands.list()).at(-1).id),
    });
  });

  slowTest("a quiet command runs once, through a proxy that keeps dropping it", async () => {
    using relay = await startRelay(cluster.url, { dropAfterMs: scaled(1000, 60_000) });
    const result = await (await through(relay)).commands.run(
      `echo x >>/tmp/once; sleep ${scaled(2.5, 420)}; cat /tmp/once; exit 5`,
    );
    expect(result).toMatchObject({ stdout: "x\n", exitCode: 5 });
    expect(relay.connections).toBeGreaterThan(1);
  });

  test("a reader that never reads holds up no other, which sees no repeat and no unmarked gap", async () => {
    const counter = await box.commands.start(["seq", "-f", "%09.0f", "0", "999999999"]);
    const stalled = counter.output();
    await stalled.next();
    await expect.poll(async () => (await counter.info()).outputBytes).toBeGreaterThan(scaled(3, 30) * MIB);
    let at = 0;
    let checked = 0;
    for await (const { type, data, omittedBytes, offset } of counter.output()) {
      at += data?.length ?? omittedBytes;
      expect(offset).toBe(at);
      // Each line has ten bytes, so a line's number follows from its offset.
      const line = Math.floor(at / 10) - 1;
      if (type === "stdout" && data.length >= 20)
        expect(
          Buffer.from(data)
            .toString()
            .slice(-10 - (at % 10))
            .slice(0, 9),
        ).toBe(String(line).padStart(9, "0"));
      if (type === "stdout" && ++checked === 40) break;
    }
    await counter.kill();
    await stalled.return();
  });

  test("a job is there for a client that comes back, while it runs and after", async () => {
    const { id } = await box.commands.start(
      "echo first; until [ -e /tmp/finish ]; do sleep 0.1; done; echo last; exit 4",
    );
    const look = async () => {
      const events = [];
      for await (const event of (await Sandbox.connect(box.id, cluster.connection)).commands
        .attach(id)
        .output({ follow: false }))
        events.push(event);
      return [events.map(({ data }) => Buffer.from(data ?? []).toString()).join(""), events.at(-1)?.exit?.exitCode];
    };
    if (FULL) await untilNodesReach(cluster, Date.now() + 120_000);
    await expect.poll(look).toEqual(["first\n", undefined]);
    await box.files.write("/tmp/finish", "");
    if (FULL) await untilNodesReach(cluster, Date.now() + 120_000);
    await expect.poll(look).toEqual(["first\nlast\n", 4]);
  });

  slowTest("a timeout frees the port of a server behind a wrapper, and without one the server stays", async () => {
    const wrapper = (port) =>
      `perl -MIO::Socket::INET -e '$s = IO::Socket::INET->new(LocalPort => ${port}, Listen => 1); $| = 1; print "up"; sleep' & wait`;
    // This one first, since an emulated guest takes seconds over its first Perl.
    const free = await box.commands.start(wrapper(8002));
    for await (const _ of free.output()) break;
    const limited = await box.commands.start(wrapper(8001), { timeoutMs: 5000 });
    expect((await limited.wait()).timedOut).toBe(true);
    expect((await limited.info()).outputBytes).toBe(2);
    await expect.poll(async () => (await sh(box, "ss -Hltn")).match(/:800\d/g)).toEqual([":8002"]);
    expect((await free.info()).exit).toBe(null);
  });

  test("a here-document needs no final newline", async () => {
    expect(await box.commands.run("cat >/tmp/here <<EOF\ntext\nEOF")).toMatchObject({ exitCode: 0 });
    expect(await box.files.read("/tmp/here")).toBe("text\n");
  });
});
