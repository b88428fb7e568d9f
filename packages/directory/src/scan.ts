import { rebuilding } from "./refusals.ts";
import type { Shard } from "./shards.ts";

const BATCH_SIZE = 200;

export const idAt = (position: string): string => position.slice(position.indexOf(":") + 1);

/** Goes through a sorted set of "CREATED_AT:ID", starting after the cursor. `read` may leave ids out. */
export async function* scanIndex<Item>(
  { redis, builtKey }: Shard,
  key: string,
  cursor: string | undefined,
  read: (ids: string[]) => Promise<[id: string, item: Item][]>,
  oldestFirst = false,
): AsyncGenerator<{ entry: Item; cursor: string }> {
  if (!(await redis.exists(builtKey))) throw rebuilding();
  for (let last = cursor; ; ) {
    const from = last === undefined ? undefined : `(${last}`;
    const positions = await (oldestFirst
      ? redis.zrangebylex(key, from ?? "-", "+", "LIMIT", 0, BATCH_SIZE)
      : redis.zrevrangebylex(key, from ?? "+", "-", "LIMIT", 0, BATCH_SIZE));
    const byId = new Map(positions.map((position) => [idAt(position), position]));
    for (const [id, entry] of await read([...byId.keys()])) yield { entry, cursor: byId.get(id) ?? "" };
    if (positions.length < BATCH_SIZE) return;
    last = positions.at(-1);
  }
}
