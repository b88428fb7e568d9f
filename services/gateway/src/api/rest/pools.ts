import { z } from "@hono/zod-openapi";
import { Flag, page } from "@kilnbox/api-schema/common";
import { listPools, type PoolServices, setPool } from "@kilnbox/core/pools";
import { DEFAULTS, PoolSetting, Shape, shapeKey } from "@kilnbox/model";
import type { Routes } from "../../http/routes.ts";

const { image, isolation, cpu, memoryMb, diskGb } = Shape.shape;
const number = (schema: z.ZodNumber, fallback: number): z.ZodType<number> =>
  z.coerce.number().pipe(schema).default(fallback);

const Which = z.strictObject({
  image: image.default(DEFAULTS.image),
  isolation: isolation.default(DEFAULTS.isolation),
  cpu: number(cpu, DEFAULTS.cpu),
  memoryMb: number(memoryMb, DEFAULTS.memoryMb),
  diskGb: number(diskGb, DEFAULTS.diskGb),
});
const ListQuery = z.strictObject({
  all: Flag.default(false).meta({ description: "Also those that nodes have from their own `--pool` flags." }),
});
const Bounds = z.strictObject({ min: PoolSetting.shape.min, max: PoolSetting.shape.max.optional() });
const Pool = z
  .object({
    ...Shape.shape,
    min: z.int(),
    max: z.int(),
    target: z.int(),
    ready: z.int(),
    source: z.enum(["api", "flag"]),
  })
  .meta({ id: "Pool", description: "The bounds are for each node, and the other two are sums over all." });

export function poolRoutes(routes: Routes, services: PoolServices): void {
  const path = "/v1/admin/pools";

  routes.admin(
    {
      id: "listPools",
      method: "get",
      path,
      summary: "List the fleet's warm pools",
      query: ListQuery,
      status: 200,
      answer: page(Pool),
    },
    async ({ query }) => ({ items: await listPools(services, query), nextCursor: null }),
  );

  routes.admin(
    {
      id: "setPool",
      method: "put",
      path,
      summary: "Have every node keep warm instances of an image and size",
      query: Which,
      body: Bounds,
      status: 204,
    },
    async ({ query: shape, body: { min, max = min }, call }) => {
      call.target = shapeKey(shape);
      await setPool(services, { shape, min, max });
    },
  );

  routes.admin(
    { id: "deletePool", method: "delete", path, summary: "Remove a pool", query: Which, status: 204 },
    ({ query, call }) => {
      call.target = shapeKey(query);
      return services.nodeRegistry.removePool(query);
    },
  );
}
