import type { Fleet } from "@kilnbox/fleet";
import { Id, type PoolSetting } from "@kilnbox/model";
import type { Orders } from "@kilnbox/proto";
import type { Bus } from "@kilnbox/transport";
import DataLoader from "dataloader";

/** The rest is for a node's watchdog to notice, and for clocks that don't run alike. */
const LEASED_PART = 0.7;
/** Every node asks every two seconds. Those that ask within this time share their queries. */
const GATHER_MS = 100;
const MAX_BATCH = 500;

type Services = Pick<Fleet, "nodeRegistry" | "images" | "erasures">;

/** A pool follows its image's name from one build to the next. */
async function poolsOf({ nodeRegistry, images }: Services): Promise<PoolSetting[]> {
  const pools: PoolSetting[] = [];
  for (const pool of await nodeRegistry.pools()) {
    const image = await images.forOperator(pool.shape.image);
    if (image) pools.push({ ...pool, shape: { ...pool.shape, image } });
  }
  return pools;
}

async function ordersFor(services: Services, ids: string[], forgetAfterMs?: number): Promise<(Orders | Error)[]> {
  const { nodeRegistry, erasures } = services;
  const standings = await nodeRegistry.standings(ids);
  // It may have joined after the backup that SQL was restored from.
  for (const id of ids) if (!standings.has(id)) await nodeRegistry.add(id);
  const heard = ids.filter((id) => standings.get(id) !== "revoked");
  const living = new Set(
    forgetAfterMs ? await nodeRegistry.renew(heard) : heard.filter((id) => standings.get(id) !== "dead"),
  );
  const [pools, left] = [await poolsOf(services), await erasures.leftFor(ids)];
  return ids.map((id) => {
    if (standings.get(id) === "revoked") return new Error(`Node ${id} has been revoked`);
    const leaseMs = forgetAfterMs && living.has(id) ? Math.floor(LEASED_PART * forgetAfterMs) : undefined;
    const erase = left.flatMap(({ nodeId, orgId }) => (nodeId === id ? orgId : []));
    return { dead: !living.has(id), leaseMs, pools, erase };
  });
}

/** Answers each node with its pools, its lease, what it must erase, or that it is dead. This needs SQL and not Redis. */
export function giveOrders(services: Services, bus: Pick<Bus, "answer">, forgetAfterMs: number | undefined): void {
  const { nodeRegistry, erasures } = services;
  const orders = new DataLoader<string, Orders>((ids) => ordersFor(services, [...ids], forgetAfterMs), {
    cache: false,
    maxBatchSize: MAX_BATCH,
    batchScheduleFn: (dispatch) => setTimeout(dispatch, GATHER_MS),
  });
  bus.answer(
    "orders",
    async (nodeId, { wiped, erased }) => {
      if (wiped) await nodeRegistry.readmit(nodeId);
      if (erased.length > 0 && !(await nodeRegistry.isRevoked(nodeId))) await erasures.report(nodeId, erased);
      return orders.load(Id.parse(nodeId));
    },
    { refusesRevoked: true },
  );
}
