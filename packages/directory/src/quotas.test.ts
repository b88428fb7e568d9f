import { expect, test } from "vitest";
import { addNode, directory, KILLED, redis, reserve, useDirectory } from "../../../tests/support/directory.ts";

useDirectory();

test("200 reservations at once against a quota of 50 give exactly 50", async () => {
  await addNode("n1");
  const outcomes = await Promise.all(Array.from({ length: 200 }, () => reserve({ maxSandboxes: 50 })));
  expect(outcomes.filter(({ nodeId }) => nodeId)).toHaveLength(50);
  expect(outcomes.filter(({ code }) => code === "quota_exceeded")).toHaveLength(150);
});

test("a label's quota holds against creates and relabelling at once, and nothing is left of its sums", async () => {
  await addNode("n1");
  const quotas = { "team=a": { maxCpu: 0.3 } };
  const ask = (team) => reserve({ metadata: { team }, shape: { cpu: 0.1 }, quotas });
  const others = await Promise.all([1, 2, 3, 4].map(() => ask("b")));
  const moves = others.map(({ spec }) =>
    directory.quotas.reserveLabels(spec, quotas).then(
      () => ({}),
      (error) => error,
    ),
  );
  const outcomes = await Promise.all([ask("a"), ...moves, ask("a")]);
  expect(outcomes.filter(({ code }) => code === "quota_exceeded")).toHaveLength(3);
  expect((await directory.quotas.held("a", "team=a")).sandboxes).toBe(3);
  for (const { spec } of [...others, ...outcomes]) if (spec) await directory.sandboxes.end(spec, KILLED);
  expect(await redis.exists("kb1:org:a:sums")).toBe(0);
});

test("quota that a killed gateway had reserved is free again once the reservation has expired", async () => {
  await addNode("n1");
  const quotas = { "team=a": { maxSandboxes: 1 } };
  const { spec } = await reserve();
  await directory.quotas.reserveLabels(spec, quotas);
  const ask = async () => (await reserve({ metadata: { team: "a" }, quotas })).code;
  expect(await ask()).toBe("quota_exceeded");
  const age = `local pending = cmsgpack.unpack(redis.call('HGET', KEYS[1], 'pending'))
    pending.changes['team=a'].untilMs = 1
    redis.call('HSET', KEYS[1], 'pending', cmsgpack.pack(pending))
    redis.call('ZADD', KEYS[2], 'XX', 1, KEYS[1])`;
  await redis.eval(age, 2, `kb1:sandbox:${spec.id}`, "kb1:org:a:pending");
  expect([await ask(), await redis.exists("kb1:org:a:pending")]).toEqual([undefined, 0]);
});

test("of many requests at once, a minute's allowance get through, and the rest are told how long to wait", async () => {
  const waits = await Promise.all(
    Array.from({ length: 20 }, () => directory.quotas.take({ orgId: "a", name: "n", perMinute: 3, count: 1 })),
  );
  expect(waits.filter((ms) => ms === 0)).toHaveLength(3);
  expect(waits.filter((ms) => ms > 10_000 && ms <= 20_000)).toHaveLength(17);
});
