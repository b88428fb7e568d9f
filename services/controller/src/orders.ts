import type { Fleet } from "@kilnbox/fleet";
import { Id, type PoolSetting } from "@kilnbox/model";
import type { Bus } from "@kilnbox/transport";

/** The rest is for a node's watchdog to notice, and for clocks that don't run alike. */
const LEASED_PART = 0.7;

/** Answers each node with its pools, its lease, what it must erase, or that it is dead. This needs SQL and not Redis. */
export function giveOrders(
  { nodeRegistry, images, erasures }: Fleet,
  bus: Bus,
  forgetAfterMs: number | undefined,
): void {
  bus.answer("orders", async (nodeId, { wiped, erased }) => {
    if (wiped) await nodeRegistry.readmit(nodeId);
    const member = await nodeRegistry.get(nodeId);
    // It may have joined after the backup that SQL was restored from.
    if (!member) await nodeRegistry.add(Id.parse(nodeId));
    const dead = forgetAfterMs ? !(await nodeRegistry.renew(nodeId)) : member?.state === "dead";
    const pools: PoolSetting[] = [];
    // A pool follows its image's name from one build to the next.
    for (const pool of await nodeRegistry.pools()) {
      const image = await images.forOperator(pool.shape.image);
      if (image) pools.push({ ...pool, shape: { ...pool.shape, image } });
    }
    return {
      dead,
      leaseMs: forgetAfterMs && !dead ? Math.floor(LEASED_PART * forgetAfterMs) : undefined,
      pools,
      erase: await erasures.report(nodeId, erased),
    };
  });
}
