import { ServiceError } from "@kilnbox/errors";
import { AuditEntry } from "@kilnbox/model";
import { z } from "zod";
import { keys } from "./keys.ts";
import type { Shards } from "./shards.ts";

const Rows = z.array(z.tuple([z.string(), z.tuple([z.literal("entry"), z.string()])]));

/** Copies of the audit entries that gateways have in memory and SQL doesn't have yet. They outlast a gateway that is killed. */
export class AuditCopies {
  readonly #shards: Shards;

  constructor(shards: Shards) {
    this.#shards = shards;
  }

  /** Gives the copy's id, which starts with its shard's index. */
  async add(entry: AuditEntry): Promise<string> {
    const { run, index } = this.#shards.of(entry.orgId ?? "");
    const id = await run("addAudit", entry);
    if (typeof id === "string") return `${index}/${id}`;
    throw new ServiceError("unavailable", "Redis has no room for more audit entries. Check that SQL can be written.");
  }

  /** The oldest of each shard, up to the limit in all. */
  async olderThan(minAgeMs: number, limit: number): Promise<{ copyId: string; entry: AuditEntry }[]> {
    const copies = await this.#shards.gather(async ({ run, index }) =>
      Rows.parse(await run("readAudit", { minAgeMs, limit })).map(([id, [, text]]) => ({
        copyId: `${index}/${id}`,
        entry: AuditEntry.parse(JSON.parse(text)),
      })),
    );
    return copies.slice(0, limit);
  }

  async remove(copyIds: string[]): Promise<void> {
    await this.#shards.each(async ({ redis, index }) => {
      const prefix = `${index}/`;
      const own = copyIds.flatMap((id) => (id.startsWith(prefix) ? id.slice(prefix.length) : []));
      if (own.length > 0) await redis.xdel(keys.audit, ...own);
    });
  }
}
