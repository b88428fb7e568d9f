import { Sandbox } from "@kilnbox/sdk";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { installScripted } from "./support/agents.ts";
import { runPythonExample } from "./support/example.ts";
import { refusal } from "./support/refusal.ts";
import { cluster, sh } from "./support/shared-cluster.ts";
import { QUICK_TIER } from "./support/tiers.ts";

const create = async (settings) => installScripted(await cluster.create({ isolation: QUICK_TIER, ...settings }));
const said = (text) => ({ stopReason: "end_turn", text });
const failed = (kind, words) => ({ stopReason: "failed", failure: { kind, message: expect.stringContaining(words) } });

async function eventsOf(session, options) {
  const all = [];
  for await (const event of session.events({ follow: false, ...options })) all.push(event);
  return all;
}

async function next(events, type) {
  for (;;) {
    const { value } = await events.next();
    if (value.type === type) return value;
  }
}

test("first calls that come at once all find one harness, and leave one copy of it", async () => {
  await using box = await create();
  const lists = await Promise.all(Array.from({ length: 6 }, () => box.agents.list()));
  expect(lists.flat().map(({ name }) => name)).toEqual(Array(6).fill("scripted"));
  expect(await sh(box, "pgrep -cf 'node harnes[s].mjs'; cd /dev/.kilnbox-agents; ls harness*")).toBe("1\nharness.mjs");
});

describe("in one sandbox", () => {
  let box;
  const start = async (options) => {
    const session = await box.agents.start("scripted", options);
    return Object.assign(session, { [Symbol.asyncDispose]: () => session.delete() });
  };
  beforeAll(async () => {
    box = await create({ env: { BOTH: "sandbox's" } });
  });
  afterAll(() => box?.kill());

  test("an agent runs as its user, and its events are read by offset, also by a control URL", async () => {
    expect(await box.agents.list()).toEqual([{ name: "scripted", version: "1" }]);
    await using session = await start({ user: "user", cwd: "/tmp" });
    expect(await session.run("sh echo $(id -un) $HOME $PWD $OWN $BOTH")).toEqual(
      said("user /home/user /tmp own sandbox's\n"),
    );
    const text = "é\u2028😀\n\nevent: end";
    expect(await session.run(`say ${text}`)).toEqual(said(text));
    const held = (await Sandbox.fromControlUrl((await box.createControlUrl()).url)).agents.attach(session.id);
    expect(await eventsOf(held, { offset: 4 })).toMatchObject([
      { type: "message", turn: 2, offset: 5, text },
      { type: "turn_end", offset: 6 },
    ]);
    expect(await box.agents.sessions()).toMatchObject([
      { id: session.id, state: "idle", turns: 2, offset: 6, cwd: "/tmp" },
    ]);
  });

  test("permission is given by policy, or by the user, and for one call alone", async () => {
    await using allowing = await start();
    expect(await allowing.run("ask edit")).toEqual(said("true"));
    const toolCall = { id: "edit", title: "Use edit", kind: "edit" };
    expect((await eventsOf(allowing)).slice(1, -2)).toMatchObject([
      { type: "tool_call", toolCall: { ...toolCall, status: "pending", input: '{"n":1}' } },
      { type: "allowed", toolCall },
      { type: "tool_call", toolCall: { ...toolCall, status: "in_progress" } },
      { type: "diff", diff: { path: "/a", oldText: null, newText: "b" } },
      { type: "tool_call", toolCall: { status: "completed", output: "out" } },
    ]);
    await using denying = await start({ permissions: "deny", allow: ["read"] });
    expect([await denying.run("ask edit"), await denying.run("ask read")]).toEqual([said("false"), said("true")]);

    await using asking = await start({ permissions: "ask", stallTimeoutMs: 1000 });
    const events = asking.events(await asking.prompt("ask execute"));
    const { permissionId } = await next(events, "permission");
    // Waiting for the user isn't a stall.
    await sh(box, "sleep 1.5");
    expect(await asking.info()).toMatchObject({ state: "waiting", pendingPermissions: [{ id: permissionId }] });
    await expect(asking.prompt("say more")).rejects.toThrow(refusal("turn_in_progress", "cancel"));
    for (const _ of "12") await asking.answer(permissionId, false);
    await expect(asking.answer(permissionId, true)).rejects.toThrow(refusal("not_found", "waiting"));
    expect(await next(events, "message")).toMatchObject({ text: "false" });
    await next(events, "turn_end");
    expect(await asking.run("ask execute", { onPermission: ({ kind }) => kind === "execute" })).toEqual(said("true"));
    await events.return();
  });

  test("a turn is cancelled, whether or not its agent obeys", async () => {
    await using session = await start({ permissions: "ask" });
    for (const task of ["obey", "hang"])
      expect(await session.run(task, { onEvent: ({ type }) => type === "message" && session.cancel() })).toEqual({
        stopReason: "cancelled",
        text: "on it",
      });
    const onPermission = () => Promise.reject(new Error("Mine"));
    await expect(session.run("ask edit", { onPermission })).rejects.toThrow("Mine");
    await expect.poll(() => session.info()).toMatchObject({ state: "idle", pendingPermissions: [] });
  });

  test("an agent that crashes, hangs, floods or lacks its key says so, and carries on at the next prompt", async () => {
    await sh(box, "rm -f /var/tmp/heard");
    await using session = await start({ stallTimeoutMs: 2000 });
    for (const [task, result] of [
      ["crash", failed("crashed", "exited with 3. Send a prompt to start it again.\nlast words")],
      ["hang", failed("stalled", "silent for 2 seconds")],
      ["line", failed("flooded", "in one turn")],
      ["fail 401 invalid x-api-key", failed("unauthenticated", "secret")],
      ["fail overloaded", failed("agent_error", "overloaded")],
      ["recall", said("crash,hang,line,fail,fail,recall")],
    ])
      expect(await session.run(task)).toMatchObject(result);
    await session.prompt("flood");
    await expect.poll(() => session.info()).toMatchObject({ state: "idle" });
    const events = await eventsOf(session);
    expect([events[0], events[1], events.at(-1)]).toMatchObject([
      { type: "gap" },
      { truncated: true },
      failed("flooded", ""),
    ]);
    expect(JSON.stringify(events).length).toBeLessThan(8.1 * 2 ** 20);
    expect(await sh(box, "pgrep -cf scripte[d].mjs; true")).toBe("0");
  });

  test("a harness that is killed comes back with its sessions, and says what was interrupted", async () => {
    await box.update({ env: { FORGETFUL: "1" } });
    await using session = await start();
    await box.update({ env: { FORGETFUL: null } });
    const onEvent = ({ type }) => type === "message" && sh(box, "pkill -9 -f 'harnes[s].mjs|scripte[d].mjs'");
    expect(await session.run("hang", { onEvent })).toMatchObject(failed("interrupted", "Send a prompt"));
    expect(await session.run("recall")).toEqual(said("recall"));
    expect((await eventsOf(session)).map(({ type }) => type).join()).toBe(
      "prompt,message,turn_end,prompt,notice,message,turn_end",
    );
  });

  test("what can't be done is refused, and a repeated request is done once", async () => {
    await box.files.write("/etc/kilnbox/agents/absent.json", '{"command": ["absent"]}');
    await box.files.write("/etc/kilnbox/agents/broken.json", '{"command": "x"}');
    for (const [agent, options, error] of [
      ["claude", {}, refusal("not_found", "scripted")],
      ["absent", {}, refusal("agent_failed", "127")],
      ["broken", {}, refusal("invalid_request", "broken.json")],
      ["scripted", { model: "other" }, refusal("agent_failed", "no choice of model")],
      ["scripted", { cwd: "/missing" }, /\/missing/],
      ["scripted", { user: "stranger" }, /stranger/],
    ])
      await expect(box.agents.start(agent, options)).rejects.toThrow(error);
    await sh(box, "rm /etc/kilnbox/agents/{absent,broken}.json");
    const post = async (path, body) =>
      (
        await cluster.api("POST", `/v1/sandboxes/${box.id}/agents/sessions${path}`, {
          body,
          headers: { "idempotency-key": "k" },
        })
      ).json;
    const [{ id }, again] = await Promise.all([post("", { agent: "scripted" }), post("", { agent: "scripted" })]);
    const turn = { turn: 1, offset: 0 };
    expect([
      again.id,
      await post(`/${id}/prompts`, { text: "hang" }),
      await post(`/${id}/prompts`, { text: "hang" }),
    ]).toEqual([id, turn, turn]);
    expect((await post(`/${id}/prompts`, { text: "obey" })).code).toBe("idempotency_mismatch");
    const session = box.agents.attach(id);
    const events = session.events();
    await next(events, "message");
    await session.delete();
    expect([(await next(events, "turn_end")).stopReason, (await events.next()).done]).toEqual(["cancelled", true]);
    expect(await box.agents.sessions()).toEqual([]);
  });

  test("Python runs a turn", () =>
    runPythonExample(`
from kilnbox import Sandbox

box = Sandbox.connect("${box.id}")
session = box.agents.start(next(box.agents.list()).name, permissions="ask", allow=["read"], stall_timeout=60)
print(session.run("ask edit", on_permission=lambda call: call.kind == "edit").text)  # => true
print(session.run("crash").failure.kind, session.info().turns, next(session.events()).text)  # => crashed 2 ask edit
session.delete()`));
});

test("a turn keeps its sandbox awake, waiting for permission doesn't, and a reader waits through the pause", async () => {
  await using box = await create();
  const session = await box.agents.start("scripted", { permissions: "ask" });
  await sh(box, "touch /tmp/hold");
  const events = session.events(await session.prompt("ask edit"));
  const { permissionId } = await next(events, "permission");
  const ended = next(events, "turn_end");
  await box.update({ lifecycle: { idleTimeoutMs: 1500 } });
  await expect.poll(async () => (await box.refresh()).state).toBe("paused");
  await session.answer(permissionId, true);
  expect((await box.refresh()).keptAwakeBy).toMatchObject([{ kind: "keepAwake" }]);
  await sh(box, "rm /tmp/hold");
  expect(await ended).toMatchObject({ stopReason: "end_turn" });
  await expect.poll(async () => (await box.refresh()).state).toBe("paused");
  await events.return();
});

test("a fork that boots from its disk carries a conversation on", async () => {
  await using box = await create({ isolation: "shared" });
  const session = await box.agents.start("scripted");
  await session.run("say one");
  const [child] = await box.fork();
  await using _ = child;
  await session.run("sh true");
  expect(await child.agents.attach(session.id).run("recall")).toEqual(said("say,recall"));
});

test("a turn outlasts a gateway's restart and a pause, and a fork with memory ends it in its own way", async () => {
  await using box = await create({ isolation: "dedicated" });
  const session = await box.agents.start("scripted");
  const events = session.events(await session.prompt("until /tmp/go"));
  await next(events, "message");
  // This is the jitter of the SDK's waits, and makes them long enough for a busy host.
  const jitter = vi.spyOn(Math, "random").mockReturnValue(6.5);
  await cluster.kill("gateway");
  await box.pause().finally(() => jitter.mockRestore());
  const [child] = await box.fork();
  await using _ = child;
  expect((await child.refresh()).keptAwakeBy).toMatchObject([{ kind: "keepAwake" }]);
  const theirs = child.agents.attach(session.id).events({ offset: 2 });
  await Promise.all([box.files.write("/tmp/go", "parent"), child.files.write("/tmp/go", "child")]);
  expect([(await next(events, "message")).text, (await next(theirs, "message")).text]).toEqual(["parent", "child"]);
  await Promise.all([events.return(), theirs.return()]);
});
