import { Sealer } from "@kilnbox/database";
import fc from "fast-check";
import { expect, test } from "vitest";
import { onEachDatabase } from "../../../tests/support/databases.ts";
import { refusal } from "../../../tests/support/refusal.ts";
import { Blobs } from "./blobs.ts";
import { Catalogue } from "./catalogue.ts";
import { checkJoinToken, newJoinToken } from "./join-tokens.ts";
import { NodeRegistry } from "./node-registry.ts";

const SECRET = "s".repeat(32);
const DIGEST = "d".repeat(64);
const savedOf = (id, more) => ({
  id,
  kind: "sandbox",
  orgId: "acme",
  epoch: 0,
  version: 1,
  report: "{}",
  body: "hush",
  files: [],
  ...more,
});

onEachDatabase(({ open }) => {
  async function fleet() {
    const { db } = await open();
    const nodeRegistry = new NodeRegistry(db);
    for (const id of ["n0", "n1", "n2"]) await nodeRegistry.add(id);
    return { db, nodeRegistry, blobs: new Blobs(db), catalogue: new Catalogue(db, new Sealer(SECRET)) };
  }

  test("whatever nodes offer, claim and are handed, at once or late, only one has a sandbox awake", async () => {
    const { catalogue } = await fleet();
    let made = 0;
    const step = fc.record({ act: fc.constantFrom("pause", "wake", "repeat", "move"), node: fc.nat(2) });
    const property = fc.asyncProperty(
      fc.array(fc.array(step, { maxLength: 3 }), { maxLength: 12, size: "max" }),
      async (batches) => {
        const id = `s${++made}`;
        const copies = [{ epoch: 0, version: 0, awake: true }];
        const run = async ({ act, node }) => {
          const [copy, nodeId] = [copies[node], `n${node}`];
          if (act === "move") {
            const [head, saved] = [await catalogue.head(id), await catalogue.read(id)];
            // Another node may store it between the two reads.
            if (head && saved && head.nodeId !== nodeId && (await catalogue.handOver(head, nodeId)))
              copies[node] = { epoch: head.epoch + 1, version: (await catalogue.read(id)).version + 1, awake: false };
          } else if (act === "pause" && copy?.awake) {
            Object.assign(copy, { awake: false, version: copy.version + 1 });
            copy.offer = savedOf(id, { epoch: copy.epoch, version: copy.version });
            await catalogue.offer(nodeId, copy.offer);
          } else if (act === "repeat" && copy?.offer) await catalogue.offer(nodeId, copy.offer);
          else if (act === "wake" && copy)
            copy.awake = (await catalogue.claim(nodeId, { id, orgId: "acme", ...copy })) === "ok";
        };
        for (const batch of batches) {
          // A node does one thing at a time with a sandbox.
          await Promise.all([...new Map(batch.map((each) => [each.node, each])).values()].map(run));
          expect(copies.filter((copy) => copy?.awake).length).toBeLessThanOrEqual(1);
        }
      },
    );
    await fc.assert(property, { seed: 7, numRuns: 60 });
  });

  test("a node that has had a new lease isn't declared dead, and one that is dead can change nothing", async () => {
    const { catalogue, nodeRegistry, db } = await fleet();
    await catalogue.offer("n0", savedOf("s1"));
    await catalogue.claim("n0", savedOf("s1"));
    await nodeRegistry.renew(["n0"]);
    expect([
      await catalogue.disown("n0", ["s1"], 0),
      await catalogue.disown("n0", ["s1"], 1),
      await nodeRegistry.renew(["n0"]),
    ]).toEqual([false, true, []]);
    expect(await catalogue.read("s1")).toMatchObject({
      state: "asleep",
      epoch: 1,
      recovered: true,
      wake: true,
      body: "hush",
    });
    expect([
      await catalogue.claim("n0", savedOf("s1", { epoch: 1 })),
      await catalogue.offer("n0", savedOf("s2")),
    ]).toEqual(["fenced", "fenced"]);
    expect(JSON.stringify(await db.selectFrom("saved").selectAll().execute())).not.toContain("hush");
  });

  test("a file is stored once for an organization, is kept while anything uses it, and can't be another's", async () => {
    const { catalogue, blobs } = await fleet();
    const reserve = async (orgId) => (await blobs.reserve(orgId, [{ name: "pages", digest: DIGEST, blobId: "" }]))[0];
    const files = [{ ...(await reserve("acme")), parts: [DIGEST] }];
    for (const id of ["s1", "s2"]) await catalogue.offer("n0", savedOf(id, { files }));
    expect([await reserve("acme"), (await reserve("other")).parts]).toEqual([files[0], []]);
    expect(await catalogue.offer("n0", savedOf("s3", { orgId: "other", files }))).toBe("expired");
    const kept = [];
    for (const id of ["s1", "s2"]) {
      await catalogue.tombstone(id);
      await blobs.takeUnused(Date.now() + 1);
      kept.push(await blobs.has(files[0].blobId));
    }
    expect([kept, await catalogue.offer("n0", savedOf("s4", { files }))]).toEqual([[true, false], "expired"]);
  });
});

test("a join token can't be changed, outlived, or used in another fleet", () => {
  const token = newJoinToken(SECRET, Date.now() + 60_000);
  checkJoinToken(SECRET, token);
  for (let at = 0; at < token.length; at++)
    expect(() =>
      checkJoinToken(SECRET, token.slice(0, at) + (token[at] === "1" ? "2" : "1") + token.slice(at + 1)),
    ).toThrow(refusal("unauthenticated", "altered"));
  expect(() => checkJoinToken(`${SECRET}x`, token)).toThrow(refusal("unauthenticated", "another cluster's"));
  expect(() => checkJoinToken(SECRET, newJoinToken(SECRET, Date.now()))).toThrow(refusal("unauthenticated", "expired"));
});
