import { expect, test, vi } from "vitest";
import { useFleets } from "../../../tests/support/controller-fleet.ts";
import { giveOrders } from "./orders.ts";

const open = useFleets();

test("nodes that ask at once share their queries, and each gets its own orders", async () => {
  const { fleet, db, nodeRegistry, erasures } = await open();
  for (const id of ["plain", "erasing", "dead", "revoked"]) await nodeRegistry.add(id);
  await erasures.order("acme");
  await db.updateTable("nodes").set({ state: "dead" }).where("id", "=", "dead").execute();
  await nodeRegistry.revoke("revoked");
  let answer;
  giveOrders(fleet, { answer: (_, find) => (answer = find) }, 10_000);
  const reads = vi.spyOn(nodeRegistry, "pools");
  const ask = (id, erased = []) => answer(id, { wiped: false, erased }).catch(({ message }) => message);

  expect(await Promise.all([ask("erasing"), ask("dead"), ask("revoked"), ask("unknown")])).toEqual([
    { dead: false, leaseMs: 7000, pools: [], erase: ["acme"] },
    { dead: true, leaseMs: undefined, pools: [], erase: ["acme"] },
    "Node revoked has been revoked",
    { dead: false, leaseMs: 7000, pools: [], erase: [] },
  ]);
  expect(reads).toHaveBeenCalledOnce();
  const renewed = (await nodeRegistry.list()).flatMap(({ id, renewals }) => (renewals > 0 ? id : []));
  expect(renewed.sort()).toEqual(["erasing", "unknown"]);
  await Promise.all([ask("plain", ["acme"]), ask("revoked", ["acme"])]);
  expect(await erasures.leftFor(["plain", "revoked"])).toEqual([{ nodeId: "revoked", orgId: "acme" }]);
});
