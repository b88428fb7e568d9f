// Moves organizations to their shards after the list of primaries has grown. No service may run meanwhile.
import { ServiceError } from "@kilnbox/errors";
import { SandboxSpec } from "@kilnbox/model";
import { keys, PREFIX } from "./keys.ts";
import type { Shard, Shards } from "./shards.ts";

const SCAN_KEYS = 1000;

/** The place in a list that a primary's data was written for. The first release wrote none, and had one primary. */
async function recordedPlace({ redis }: Shard): Promise<string | undefined> {
  const [place, built] = await redis.mget(keys.shard, keys.built);
  return place ?? (built ? "1/1" : undefined);
}

export async function requireOwnPlace(shard: Shard): Promise<void> {
  const place = (await recordedPlace(shard)) ?? shard.place;
  if (place !== shard.place)
    throw new ServiceError(
      "unsupported",
      `Primary ${shard.place} of KILNBOX_REDIS_URL has the data of primary ${place}. Give every service the same list. After adding a primary to it, run \`kilnbox directory spread\`.`,
    );
}

async function requireSpreadable(shard: Shard, count: number): Promise<void> {
  if (await shard.redis.exists(keys.leader))
    throw new ServiceError(
      "unsupported",
      "A controller still runs. Stop every gateway, worker, controller and meter, wait two seconds, and try again.",
    );
  const place = (await recordedPlace(shard)) ?? shard.place;
  const [number, earlierCount = 0] = place.split("/").map((part) => Number.parseInt(part, 10));
  if (number !== shard.index + 1 || earlierCount > count)
    throw new ServiceError(
      "unsupported",
      `Primary ${shard.place} of KILNBOX_REDIS_URL has the data of primary ${place}. Keep the list as it was, and add new primaries at its end.`,
    );
}

async function forEachKey({ redis }: Shard, match: string, act: (key: string) => Promise<void>): Promise<void> {
  for await (const names of redis.scanStream({ match, count: SCAN_KEYS })) await Promise.all(names.map(act));
}

/** Whose a key is, if it is an organization's, and the list of a node that must name it. */
async function ownerOf({ redis }: Shard, key: string): Promise<{ orgId?: string; list?: string; id: string }> {
  const [kind, id = ""] = key.slice(PREFIX.length).split(":");
  if (kind === "org") return { orgId: id, id };
  if (kind !== "sandbox" && kind !== "snapshot") return { id };
  const [spec, org, node, state] = await redis.hmget(key, "spec", "org", "node", "state");
  const isListed = node && state !== "killed" && state !== "failed";
  const list = isListed ? (spec ? keys.nodeSandboxes(node) : keys.nodeSnapshots(node)) : undefined;
  return { orgId: spec ? SandboxSpec.parse(JSON.parse(spec)).orgId : (org ?? undefined), list, id };
}

/** Copies before it deletes, so that a run which is cut short loses nothing. Says whether the key moved. */
async function moveKey(shards: Shards, from: Shard, key: string): Promise<boolean> {
  const { orgId, list, id } = await ownerOf(from, key);
  const to = orgId === undefined ? from : shards.of(orgId);
  if (to === from) return false;
  const [ttlMs, value] = await Promise.all([from.redis.pttl(key), from.redis.dumpBuffer(key)]);
  if (!value) return false;
  // To RESTORE, a time of 0 means that the key never expires.
  await to.redis.restore(key, ttlMs < 0 ? 0 : ttlMs + 1, value, "REPLACE");
  if (list) await to.redis.sadd(list, id);
  await from.redis.del(key);
  return true;
}

/** Gives how many keys moved. Safe to repeat. Services refuse to start until a run has finished. */
export async function spread(shards: Shards): Promise<number> {
  const count = shards.all.length;
  await shards.each((shard) => requireSpreadable(shard, count));
  for (const shard of shards.all) {
    // Again, one by one, which finds a primary that is listed twice.
    await requireSpreadable(shard, count);
    await shard.redis.set(keys.shard, `${shard.place}, unfinished`);
    await forEachKey(shard, `${keys.built}*`, async (key) => void (await shard.redis.del(key)));
  }
  let moved = 0;
  for (const shard of shards.all) {
    await forEachKey(shard, `${PREFIX}*`, async (key) => {
      if (await moveKey(shards, shard, key)) moved++;
    });
    // An orphan's record may have expired, and with it the name of its organization. So every shard gets them all.
    await forEachKey(shard, keys.nodeOrphans("*"), async (key) => {
      const ids = await shard.redis.smembers(key);
      await shards.each(({ redis }) => redis.sadd(key, ids));
    });
  }
  for (const shard of shards.all)
    for (const lists of [keys.nodeSandboxes("*"), keys.nodeSnapshots("*")])
      await forEachKey(shard, lists, async (key) => void (await shard.run("recountNode", { id: key.split(":")[2] })));
  await shards.each(({ redis, place }) => redis.set(keys.shard, place));
  return moved;
}
