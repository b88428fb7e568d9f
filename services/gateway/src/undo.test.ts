import { ServiceError } from "@kilnbox/errors";
import { expect, test, vi } from "vitest";
import { gatewaysInProcess } from "../../../tests/support/gateway.ts";
import { reconcile } from "../../controller/src/reconcile.ts";

const startGateway = gatewaysInProcess();

/** Lets a test fail the nth call that the gateway makes to Redis, SQL, the store or the node. */
function injectFailures({ services, node }) {
  const { directory, catalogue, volumes, builds, buildJobs, images, store, ledger } = services;
  const { sandboxes, snapshots, quotas } = directory;
  const targets = {
    sandboxes,
    snapshots,
    quotas,
    catalogue,
    volumes,
    builds,
    buildJobs,
    images,
    store,
    events: ledger.events,
    node: node.client,
  };
  const plan = { left: Number.POSITIVE_INFINITY, answerLost: false, failed: undefined, underWay: 0 };
  for (const [owner, target] of Object.entries(targets))
    for (const name of Object.getOwnPropertyNames(owner === "node" ? target : Object.getPrototypeOf(target))) {
      const method = target[name];
      if (name === "constructor" || name === "scan" || method.constructor.name === "AsyncGeneratorFunction") continue;
      target[name] = async (...args) => {
        const fails = plan.left-- === 0;
        if (fails) plan.failed = `${owner}.${name}`;
        if (fails && !plan.answerLost) throw new ServiceError("host_disk_full", "It was refused.");
        plan.underWay++;
        const result = await method.apply(target, args).finally(() => plan.underWay--);
        if (fails) throw new ServiceError("unavailable", "Its answer was lost.");
        return result;
      };
    }
  return plan;
}

const labelled = { metadata: { team: "a" } };

/** Each makes one call, which uses the name `new` if it has a name. `adds` is what it adds to the node if it succeeds. */
const CALLS = {
  create: {
    adds: 1,
    ask: ({ api }) =>
      api("POST", "/v1/sandboxes", { name: "new", ...labelled, volumes: [{ name: "data", path: "/data" }] }),
  },
  "create from a snapshot": {
    adds: 1,
    ask: ({ api }) => api("POST", "/v1/sandboxes", { name: "new", fromSnapshot: "old" }),
  },
  fork: { adds: 2, ask: ({ api }, box) => api("POST", `${box}/fork`, { children: [{ name: "new" }, labelled] }) },
  snapshot: { adds: 1, ask: ({ api }, box) => api("POST", `${box}/snapshots`, { name: "new", poolSize: 1 }) },
  revert: { adds: 0, ask: ({ api }, box) => api("POST", `${box}/revert`, { snapshot: "old" }) },
  relabel: { adds: 0, reserves: true, ask: ({ api }, box) => api("PATCH", box, labelled) },
  "resize of a pool": { adds: 0, reserves: true, ask: ({ api }) => api("PATCH", "/v1/snapshots/old", { poolSize: 2 }) },
  "clone of a volume": { adds: 0, ask: ({ api }) => api("POST", "/v1/volumes", { name: "new", from: "data" }) },
  build: {
    adds: 0,
    async ask({ api, worker }) {
      const answer = await api("POST", "/v1/builds", { name: "new", dockerfile: "FROM a.test/a" });
      await Promise.all(worker.runs);
      return answer;
    },
  },
};

test.each(Object.keys(CALLS))(
  "a %s that fails at any step is done whole or not at all, and holds nothing more",
  { timeout: 180_000 },
  async (kind) => {
    const gateway = await startGateway();
    const { api, services, node, redis } = gateway;
    const { adds, reserves, ask } = CALLS[kind];
    await api("PUT", "/v1/limits?label=team", { maxSandboxes: 5 });
    const plan = injectFailures(gateway);
    const failedSteps = new Set();

    for (const answerLost of [false, true])
      for (let step = 0; ; step++) {
        await api("POST", "/v1/volumes", { name: "data", sizeGb: 1 });
        const box = `/v1/sandboxes/${(await api("POST", "/v1/sandboxes")).json.id}`;
        await api("POST", `${box}/snapshots`, { name: "old" });
        Object.assign(plan, { left: step, answerLost, failed: undefined });
        const { outcome } = await ask(gateway, box);
        await vi.waitUntil(() => plan.underWay === 0, { interval: 2 });
        plan.left = Number.POSITIVE_INFINITY;
        const { failed } = plan;
        const where = `${failed} ${answerLost ? "lost its answer" : "was refused"} at step ${step}`;

        await reconcile(services, "n1", node.client);
        // A builder whose delete fails ends by its own idle timer.
        for (const { spec } of node.sandboxes.values())
          if (spec.metadata["kilnbox.build"]) {
            expect(failed, where).toMatch(/^(sandboxes.get|node.deleteSandbox)$/);
            await api("DELETE", `/v1/sandboxes/${spec.id}`);
          }
        const added = node.sandboxes.size + node.snapshots.size - 2;
        // A snapshot that its node has taken is kept for a repeat of the request. All else that fails is removed.
        expect(outcome === "ok" ? [adds] : kind === "snapshot" ? [0, 1] : [0], where).toContain(added);
        const warmInstances = [...node.snapshots.values()].reduce((sum, { poolSize }) => sum + poolSize, 0);
        const onNode = [
          node.sandboxes.size + warmInstances,
          [...node.sandboxes.values()].filter(({ spec }) => spec.metadata.team).length,
        ];
        const counted = await Promise.all(
          ["", "team=a"].map(async (share) => (await services.directory.quotas.held("default", share)).sandboxes),
        );
        // Quota for a change in doubt stays reserved until it expires, so more may be counted, but never less.
        if (reserves && (answerLost || failed === undefined))
          expect([counted[0] >= onNode[0], counted[1] >= onNode[1]], where).toEqual([true, true]);
        else expect(counted, where).toEqual(onNode);

        for (const id of node.sandboxes.keys()) await api("DELETE", `/v1/sandboxes/${id}`);
        for (const id of node.snapshots.keys()) await api("DELETE", `/v1/snapshots/${id}`);
        for (const { name } of (await api("GET", "/v1/volumes")).json.items)
          expect((await api("DELETE", `/v1/volumes/${name}`)).outcome, where).toBe("ok");
        // A build whose record was added without an answer waits for a repeat of the request, or to be cancelled.
        for (const { id, state } of await services.builds.list("default"))
          if (state === "waiting") {
            expect(step, where).toBeLessThan(3);
            await api("DELETE", `/v1/builds/${id}`);
          }
        expect((await api("DELETE", "/v1/build-cache")).outcome, where).toBe("ok");
        const left = (await redis.keys("kb1:org:*")).filter((key) => !/:(ended|expiry|ended-name:.*)$/.test(key));
        expect([left, (await services.directory.nodes.list())[0].reserved.cpu], where).toEqual([[], 0]);
        if (!failed) {
          expect(outcome).toBe("ok");
          break;
        }
        failedSteps.add(failed);
      }
    expect(failedSteps.size).toBeGreaterThanOrEqual(2);
  },
);

test("a start that its node doesn't answer is ended in the directory even while SQL takes nothing", async () => {
  const { api, services, node } = await startGateway();
  const refuse = (code) => () => Promise.reject(new ServiceError(code, "No."));
  node.client.createSandbox = refuse("unavailable");
  services.catalogue.tombstone = services.ledger.events.append = refuse("host_disk_full");
  expect((await api("POST", "/v1/sandboxes")).outcome).toBe("no_capacity");
  expect([(await api("GET", "/v1/quota")).json.sandboxes, await services.directory.sandboxes.orphansOn("n1")]).toEqual([
    0,
    [expect.any(String)],
  ]);
});

test.each([
  ["a sandbox's delete", "deleteSandbox", (box) => ["DELETE", box], "sandbox.killed"],
  ["a snapshot's delete", "deleteSnapshot", () => ["DELETE", "/v1/snapshots/old"], "snapshot.deleted"],
  ["a create", "createSandbox", () => ["POST", "/v1/sandboxes"], "sandbox.failed"],
])(
  "%s that its node doesn't answer fences the node and has its event, or does neither",
  async (_, method, call, type) => {
    const { api, services, node } = await startGateway();
    const box = `/v1/sandboxes/${(await api("POST", "/v1/sandboxes")).json.id}`;
    await api("POST", `${box}/snapshots`, { name: "old" });
    node.client[method] = () => Promise.reject(new ServiceError("unavailable", "No."));
    const recorded = async () => [
      (await services.catalogue.fencesOn("n1")).size,
      (await services.ledger.events.after("default", 0)).map(({ event }) => event.type),
    ];

    await services.db.schema.alterTable("events").renameTo("elsewhere").execute();
    expect((await api(...call(box))).outcome).not.toBe("ok");
    await services.db.schema.alterTable("elsewhere").renameTo("events").execute();
    expect(await recorded()).toEqual([0, []]);
    await api(...call(box));
    expect(await recorded()).toEqual([1, [type]]);
  },
);
