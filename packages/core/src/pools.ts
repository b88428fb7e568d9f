import { ServiceError } from "@kilnbox/errors";
import { imageIdIn, type NodeReport, type PoolSetting, type Shape, shapeKey, TIERS } from "@kilnbox/model";
import type { Services } from "./services.ts";

export type PoolServices = Pick<Services, "nodeRegistry" | "directory" | "images">;

/** `min` and `max` are for each node. `target` and `ready` are sums over the nodes that can be reached. */
type Pool = Shape & Record<"min" | "max" | "target" | "ready", number> & { source: "api" | "flag" };

/** With `all`, also those that only nodes' own flags ask for. */
export async function listPools(
  { nodeRegistry, directory, images }: PoolServices,
  { all }: { all: boolean },
): Promise<Pool[]> {
  const reports = (await directory.nodes.list()).flatMap(({ report, unreachable }) =>
    unreachable ? [] : report.pools,
  );
  const pools = new Map<string, Pool>();
  for (const { shape, ...bounds } of await nodeRegistry.pools()) {
    const key = shapeKey({ ...shape, image: (await images.forOperator(shape.image)) ?? shape.image });
    pools.set(pools.has(key) ? `${key} ${shape.image}` : key, {
      ...shape,
      ...bounds,
      target: 0,
      ready: 0,
      source: "api",
    });
  }
  for (const { shape, target, ready } of reports) {
    const own: Pool = { ...shape, min: target, max: target, target: 0, ready: 0, source: "flag" };
    const pool = pools.get(shapeKey(shape)) ?? (all && target > 0 ? own : undefined);
    if (!pool) continue;
    const bounds = pool.source === "flag" && { min: Math.min(pool.min, target), max: Math.max(pool.max, target) };
    pools.set(shapeKey(shape), { ...pool, ...bounds, target: pool.target + target, ready: pool.ready + ready });
  }
  return [...pools.values()];
}

export async function setPool({ nodeRegistry, directory, images }: PoolServices, pool: PoolSetting): Promise<void> {
  if (pool.max < pool.min) throw new ServiceError("invalid_request", "A pool's max is below its min. Swap them.");
  const image = await images.forOperator(pool.shape.image);
  // Only a node that serves one organization lets sandboxes share its kernel.
  const canFill = ({ images, orgId }: NodeReport): unknown =>
    image && (imageIdIn(image) || images.includes(image)) && (TIERS[pool.shape.isolation].ownKernel || orgId);
  if (!(await directory.nodes.list()).some(({ report }) => canFill(report)))
    throw new ServiceError(
      "placement_unmet",
      "No node has that image and runs that tier. Name a built-in or published image, or ORGANIZATION/NAME, or add such a node.",
    );
  await nodeRegistry.setPool(pool);
}
