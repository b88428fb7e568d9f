import { createHash } from "node:crypto";
import type { Logger } from "@kilnbox/telemetry";
import type { Redis } from "ioredis";
import { connectRedis, withServiceErrors } from "./connect.ts";
import { keys } from "./keys.ts";
import { defineScripts, type RunScript } from "./scripts/index.ts";

const MAX_SHARDS = 64;

/** One Redis primary. It has every node, and all the records of some of the organizations. */
export interface Shard {
  index: number;
  /** Its place in the list, as in "2/3". */
  place: string;
  /** It depends on the place, so that a gateway with another list never takes the directory for whole. */
  builtKey: string;
  redis: Redis;
  run: RunScript;
}

/** Rendezvous hashing: a shard that is added takes its share from the others, and nothing else moves. Stored data depends on it. */
export function shardIndexOf(orgId: string, count: number): number {
  const weights = Array.from({ length: count }, (_, index) =>
    createHash("sha256").update(`${orgId}/${index}`).digest().readUIntBE(0, 6),
  );
  return weights.indexOf(Math.max(...weights));
}

export class Shards {
  readonly all: Shard[];

  /** Spaces separate the URLs, since a Sentinel URL has commas. */
  constructor(urlList: string, log: Logger) {
    const urls = urlList.trim().split(/\s+/);
    if (urls.length > MAX_SHARDS) throw new Error(`KILNBOX_REDIS_URL may list ${MAX_SHARDS} primaries. List fewer.`);
    this.all = urls.map((url, index) => {
      const place = `${index + 1}/${urls.length}`;
      const builtKey = urls.length === 1 ? keys.built : `${keys.built}:${place}`;
      const redis = withServiceErrors(connectRedis(url));
      redis.on("error", (error: Error) => log.warn({ reason: error.message, shard: place }, "redis is unreachable"));
      return { index, place, builtKey, redis, run: defineScripts(redis, builtKey) };
    });
  }

  at(index: number): Shard {
    const shard = this.all[index];
    if (!shard) throw new RangeError(`There is no shard ${index}`);
    return shard;
  }

  of(orgId: string): Shard {
    return this.at(this.all.length === 1 ? 0 : shardIndexOf(orgId, this.all.length));
  }

  each<T>(ask: (shard: Shard) => Promise<T>): Promise<T[]> {
    return Promise.all(this.all.map(ask));
  }

  /** Joins every shard's list. */
  async gather<T>(ask: (shard: Shard) => Promise<T[]>): Promise<T[]> {
    return (await this.each(ask)).flat();
  }
}
