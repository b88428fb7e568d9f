import { ServiceError } from "@kilnbox/errors";
import { LIMITS } from "@kilnbox/model";
import type { Database } from "./database.ts";
import { withOrganizationLock } from "./organizations.ts";
import type { Tables } from "./tables.ts";

export interface PortRange {
  first: number;
  last: number;
}

/** A port of the gateways, which leads to `targetPort` in a sandbox. */
export interface TcpAddress {
  id: string;
  port: number;
  orgId: string;
  sandboxId: string;
  targetPort: number;
  allowFrom?: string[] | undefined;
  expiresAtMs: number;
}

const addressOf = (row: Tables["tcp_addresses"]): TcpAddress => ({
  id: row.id,
  port: row.port,
  orgId: row.org_id,
  sandboxId: row.sandbox_id,
  targetPort: row.target_port,
  allowFrom: row.allow_from?.split(" "),
  expiresAtMs: row.expires_ms,
});

/**
 * There is a row for each port that was ever given out. The port that has been free for longest goes next, so that clients of
 * its last sandbox have had the most time to stop calling.
 */
export class TcpAddresses {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  /** A repeat gives the address that has the id. */
  add(wanted: Omit<TcpAddress, "port">, { first, last }: PortRange): Promise<TcpAddress> {
    const { id, orgId, sandboxId } = wanted;
    return withOrganizationLock(this.#db, orgId, async (db) => {
      const [all, nowMs] = [(await db.selectFrom("tcp_addresses").selectAll().execute()).map(addressOf), Date.now()];
      const own = all.filter((each) => each.orgId === orgId && each.expiresAtMs > nowMs);
      const repeated = own.find((each) => each.id === id && each.sandboxId === sandboxId);
      if (repeated) return repeated;
      if (own.length >= LIMITS.maxTcpAddresses)
        throw new ServiceError(
          "quota_exceeded",
          `Your organization may have ${LIMITS.maxTcpAddresses} TCP addresses. Revoke one, or use \`kilnbox tunnel\`.`,
        );
      const ends = new Map(all.map(({ port, expiresAtMs }) => [port, expiresAtMs]));
      const freeSince = (port: number): number => ends.get(port) ?? 0;
      const ports = Array.from({ length: last - first + 1 }, (_, index) => first + index);
      for (const port of ports.filter((each) => freeSince(each) <= nowMs).sort((a, b) => freeSince(a) - freeSince(b))) {
        const row = {
          port,
          id,
          org_id: orgId,
          sandbox_id: sandboxId,
          target_port: wanted.targetPort,
          allow_from: wanted.allowFrom?.join(" ") ?? null,
          expires_ms: wanted.expiresAtMs,
        };
        // Another organization may have taken it meanwhile.
        const { numInsertedOrUpdatedRows } = await db
          .insertInto("tcp_addresses")
          .values(row)
          .onConflict((taken) => taken.column("port").doUpdateSet(row).where("tcp_addresses.expires_ms", "<=", nowMs))
          .executeTakeFirstOrThrow();
        if (numInsertedOrUpdatedRows) return addressOf(row);
      }
      throw new ServiceError(
        "no_capacity",
        "All the cluster's TCP ports are taken. Ask its operator to widen --tcp-ports.",
      );
    });
  }

  /** It may have expired. */
  async at(port: number): Promise<TcpAddress | undefined> {
    const row = await this.#db.selectFrom("tcp_addresses").selectAll().where("port", "=", port).executeTakeFirst();
    return row && addressOf(row);
  }

  async inUse(): Promise<TcpAddress[]> {
    const query = this.#db.selectFrom("tcp_addresses").selectAll().where("expires_ms", ">", Date.now());
    return (await query.execute()).map(addressOf);
  }

  async revoke(sandboxId: string, id: string): Promise<void> {
    const nowMs = Date.now();
    await this.#db
      .updateTable("tcp_addresses")
      .set({ expires_ms: nowMs })
      .where("sandbox_id", "=", sandboxId)
      .where("id", "=", id)
      .where("expires_ms", ">", nowMs)
      .execute();
  }
}
