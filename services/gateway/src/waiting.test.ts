import { CreateQueues } from "@kilnbox/core/create-queues";
import { ServiceError } from "@kilnbox/errors";
import { expect, test, vi } from "vitest";
import { gatewaysInProcess } from "../../../tests/support/gateway.ts";

const startGateway = gatewaysInProcess();

test("creates wait for quota in order, hold up no other label, and are refused when their time is up", async () => {
  const { api, services } = await startGateway();
  await api("PUT", "/v1/limits?label=team", { maxSandboxes: 1 });
  const create = (team, waitMs, name) => api("POST", "/v1/sandboxes", { metadata: { team }, waitMs, name });
  const queued = vi.spyOn(services.createQueues, "inTurn");
  const started = [(await create("a")).json];
  const waiting = [];
  for (const name of ["1", "2", "3", "4"]) {
    waiting.push(create("a", 60_000, name).then(({ json }) => started.push(json)));
    await vi.waitUntil(() => queued.mock.calls.length === waiting.length);
  }
  expect([(await create("b", 60_000)).outcome, (await create("a", 50)).outcome]).toEqual(["ok", "quota_exceeded"]);
  for (const count of [1, 2, 3, 4]) {
    expect(started).toHaveLength(count);
    await api("DELETE", `/v1/sandboxes/${started.at(-1).id}`);
    await vi.waitUntil(() => started.length > count);
  }
  expect(started.map(({ name }) => name)).toEqual([null, "1", "2", "3", "4"]);
  expect((await create("a", 240_001)).outcome).toBe("invalid_request");
});

test("a create waits for a node that refuses it at first", async () => {
  const { api, node } = await startGateway();
  vi.spyOn(node.client, "createSandbox").mockRejectedValueOnce(new ServiceError("no_capacity", "The node is full."));
  expect((await api("POST", "/v1/sandboxes", { waitMs: 60_000 })).outcome).toBe("ok");
});

test("the order holds across gateways, and a caller who leaves gives up their place", async () => {
  const { directory } = (await startGateway()).services;
  const gateways = [new CreateQueues(directory), new CreateQueues(directory)];
  const [served, leaving, asked] = [[], new AbortController(), vi.spyOn(directory.quotas, "takeTurn")];
  let room = 0;
  const all = [0, 0, 1, 0, 1, 1].map((gateway, sinceMs) => {
    const signal = sinceMs === 3 ? leaving.signal : new AbortController().signal;
    const ticket = { orgId: "o", queue: "q", sinceMs, untilMs: Date.now() + 60_000, signal };
    return gateways[gateway].inTurn(ticket, async () => {
      if (room === 0) throw new ServiceError("no_capacity", "Full.");
      served.push(sinceMs);
    });
  });
  const settled = Promise.allSettled(all);
  await vi.waitUntil(() => asked.mock.calls.length > 4);
  leaving.abort();
  room = 1;
  await settled;
  expect(served).toEqual([0, 1, 2, 4, 5]);
});
