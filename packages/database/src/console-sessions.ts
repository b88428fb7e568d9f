import { hash, randomBytes } from "node:crypto";
import { fingerprint, LIMITS, newId } from "@kilnbox/model";
import { z } from "zod";
import type { Database } from "./database.ts";
import type { Tables } from "./tables.ts";

export const Role = z.enum(["viewer", "developer", "admin"]);
export type Role = z.infer<typeof Role>;

/** Who has signed in. A session that came from a key lasts no longer than that key. */
const Identity = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("key"), orgId: z.string(), keyId: z.string() }),
  z.object({ kind: z.literal("admin"), fingerprint: z.string() }),
  z.object({
    kind: z.literal("person"),
    id: z.string(),
    name: z.string(),
    operator: z.boolean(),
    roles: z.record(z.string(), Role),
  }),
]);
export type Identity = z.infer<typeof Identity>;

export interface ConsoleSession {
  id: string;
  identity: Identity;
  address: string;
  createdMs: number;
  expiresMs: number;
}

const newToken = (): string => randomBytes(24).toString("hex");
const hashOf = (token: string): string => hash("sha256", token);

const sessionOf = ({ id, identity, address, created_ms, expires_ms }: Tables["console_sessions"]): ConsoleSession => ({
  id,
  identity: Identity.parse(JSON.parse(identity)),
  address,
  createdMs: created_ms,
  expiresMs: expires_ms,
});

/** Every session begins as a link, whose code is exchanged once for the session's two secrets. Only hashes are stored. */
export class ConsoleSessions {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  /** Ends its owner's oldest session if there are too many. */
  async addLink(identity: Identity): Promise<{ code: string; expiresMs: number }> {
    const [code, nowMs] = [newToken(), Date.now()];
    const [owner, expiresMs] = [
      identity.kind === "person" ? identity.id : fingerprint(identity),
      nowMs + LIMITS.consoleLinkTtlMs,
    ];
    const surplus = this.#db
      .selectFrom("console_sessions")
      .select("id")
      .where("owner", "=", owner)
      .orderBy("created_ms", "desc")
      .limit(Number.MAX_SAFE_INTEGER)
      .offset(LIMITS.maxConsoleSessions - 1);
    await this.#db
      .deleteFrom("console_sessions")
      .where((is) => is.or([is("expires_ms", "<=", nowMs), is("id", "in", surplus)]))
      .execute();
    const times = { created_ms: nowMs, expires_ms: expiresMs };
    await this.#db
      .insertInto("console_sessions")
      .values({
        id: newId("n"),
        token_hash: hashOf(code),
        owner,
        identity: JSON.stringify(identity),
        address: "",
        ...times,
      })
      .execute();
    return { code, expiresMs };
  }

  /** Gives nothing if the link has been used, or has expired. */
  async redeem(
    code: string,
    address: string,
  ): Promise<(ConsoleSession & { token: string; cookie: string }) | undefined> {
    const [token, cookie, nowMs] = [newToken(), newToken(), Date.now()];
    const row = await this.#db
      .updateTable("console_sessions")
      .set({
        token_hash: hashOf(token),
        cookie_hash: hashOf(cookie),
        address,
        expires_ms: nowMs + LIMITS.consoleSessionTtlMs,
      })
      .where("token_hash", "=", hashOf(code))
      .where("cookie_hash", "is", null)
      .where("expires_ms", ">", nowMs)
      .returningAll()
      .executeTakeFirst();
    return row && { ...sessionOf(row), token, cookie };
  }

  /** One of the cookies must be the token's. */
  async find(token: string, cookies: string[]): Promise<ConsoleSession | undefined> {
    const query = this.#db.selectFrom("console_sessions").selectAll().where("token_hash", "=", hashOf(token));
    const row = await query.where("expires_ms", ">", Date.now()).executeTakeFirst();
    return row && cookies.some((cookie) => hashOf(cookie) === row.cookie_hash) ? sessionOf(row) : undefined;
  }

  async list(afterId: string, limit: number): Promise<ConsoleSession[]> {
    const query = this.#db.selectFrom("console_sessions").selectAll().where("cookie_hash", "is not", null);
    const page = query.where("expires_ms", ">", Date.now()).where("id", ">", afterId).orderBy("id").limit(limit);
    return (await page.execute()).map(sessionOf);
  }

  async remove(id: string): Promise<void> {
    await this.#db.deleteFrom("console_sessions").where("id", "=", id).execute();
  }
}
