import { type Database, type Sealer, type Tables, withOrganizationLock } from "@kilnbox/database";
import { ServiceError } from "@kilnbox/errors";
import { HOUR_MS, LIMITS } from "@kilnbox/model";
import { type Attempt, hasJob, ofAttempt } from "./build-jobs.ts";

type Row = Tables["builds"];

/** A gateway of the first release runs a build itself, with no job. If it doesn't touch the build for this long, it has stopped. */
const GATEWAY_TIMEOUT_MS = 60_000;
const UNDER_WAY: Row["state"][] = ["waiting", "building"];

export interface Build {
  id: string;
  orgId: string;
  name: string;
  state: Row["state"];
  fingerprint: string;
  imageId: string | undefined;
  error: string | undefined;
  /** Of the Dockerfile, if a step failed. */
  line: number | undefined;
  /** The end of the log, if a step failed. A build that the first release ran has none. */
  output: string | undefined;
  createdAtMs: number;
}

export type Outcome = { imageId: string } | { error: string; line?: number; output?: string };

export const isOver = ({ state }: Build): boolean => state === "succeeded" || state === "failed";

const buildOf = (row: Row): Build => ({
  id: row.id,
  orgId: row.org_id,
  name: row.name,
  state: row.state,
  fingerprint: row.fingerprint,
  imageId: row.image_id ?? undefined,
  error: row.error ?? undefined,
  line: row.line ?? undefined,
  output: row.output ?? undefined,
  createdAtMs: row.created_ms,
});

/** Why a build that is under way must be given up, if it must. */
function lapseOf({ state, sealed, touched_ms }: Row): string | undefined {
  const untouchedMs = Date.now() - touched_ms;
  if (state === "waiting" && untouchedMs > HOUR_MS) return "Its upload didn't come within an hour. Build it again.";
  if (state !== "building") return undefined;
  if (!hasJob(sealed))
    return untouchedMs > GATEWAY_TIMEOUT_MS ? "The gateway that ran it has stopped. Build it again." : undefined;
  return untouchedMs > LIMITS.maxBuildQueueMs
    ? "No worker took it within an hour. Have the operator check the workers and NATS, and build it again."
    : undefined;
}

/** Builds and their logs. One worker runs a build, and any gateway can show or cancel it. */
export class BuildTable {
  readonly #db: Database;
  readonly #sealer: Sealer;

  constructor(db: Database, sealer: Sealer) {
    this.#db = db;
    this.#sealer = sealer;
  }

  /** Adds a build that waits, unless it is there already. Refuses if the organization has too many under way. */
  async add(
    { id, orgId, name, fingerprint }: Pick<Build, "id" | "orgId" | "name" | "fingerprint">,
    request: object,
  ): Promise<void> {
    const sealed = this.#sealer.seal(JSON.stringify(request), [id]);
    // Reading them ends those that have lapsed.
    await this.#read({ org_id: orgId }, UNDER_WAY);
    await withOrganizationLock(this.#db, orgId, async (db) => {
      if (await db.selectFrom("builds").select("id").where("id", "=", id).executeTakeFirst()) return;
      const own = db.selectFrom("builds").select("id").where("org_id", "=", orgId);
      if ((await own.where("state", "in", UNDER_WAY).execute()).length >= LIMITS.maxBuilds)
        throw new ServiceError(
          "quota_exceeded",
          `An organization may have ${LIMITS.maxBuilds} builds under way. Wait for one, or cancel one.`,
        );
      const ended = own.where("state", "not in", UNDER_WAY).orderBy("created_ms", "desc");
      // Their logs go with them.
      await db
        .deleteFrom("builds")
        .where("id", "in", ended.limit(LIMITS.maxPageSize).offset(LIMITS.maxEndedBuilds))
        .execute();
      const times = { created_ms: Date.now(), touched_ms: Date.now() };
      await db
        .insertInto("builds")
        .values({ id, org_id: orgId, name, state: "waiting", fingerprint, sealed, upload_bytes: 0, ...times })
        .execute();
    });
  }

  async get(id: string): Promise<Build | undefined> {
    return (await this.#read({ id }))[0];
  }

  /** The newest, as many as a page holds. */
  list(orgId: string, states?: Build["state"][]): Promise<Build[]> {
    return this.#read({ org_id: orgId }, states);
  }

  /** Gives how much has been uploaded for it in all, or nothing if it no longer waits. */
  async countUpload(id: string, bytes: number): Promise<number | undefined> {
    const row = await this.#db
      .updateTable("builds")
      .set((is) => ({ upload_bytes: is("upload_bytes", "+", bytes), touched_ms: Date.now() }))
      .where((is) => is.and({ id, state: "waiting" }))
      .returning("upload_bytes")
      .executeTakeFirst();
    return row?.upload_bytes;
  }

  /** The request that it was added with, or nothing if it no longer waits. */
  async waitingRequest(id: string): Promise<unknown> {
    const query = this.#db.selectFrom("builds").select("sealed");
    const row = await query.where((is) => is.and({ id, state: "waiting" })).executeTakeFirst();
    return row?.sealed ? JSON.parse(this.#sealer.open(row.sealed, [id], `The request of build ${id}`)) : undefined;
  }

  /**
   * The first outcome stands. With `attempt`, nothing changes unless that is still the build's latest attempt.
   * `alongside` runs in the same transaction, and only if this call ends the build. Gives whether it did.
   */
  end(
    id: string,
    outcome: Outcome,
    { attempt, alongside }: { attempt?: Attempt; alongside?: (db: Database) => Promise<void> } = {},
  ): Promise<boolean> {
    const changes =
      "error" in outcome
        ? { state: "failed" as const, ...outcome }
        : { state: "succeeded" as const, image_id: outcome.imageId };
    return this.#db.transaction().execute(async (db) => {
      const query = db.updateTable("builds").set({ ...changes, sealed: null });
      const { numUpdatedRows } = await query
        .where("id", "=", id)
        .where(attempt ? ofAttempt(attempt) : (is) => is("state", "in", UNDER_WAY))
        .executeTakeFirstOrThrow();
      if (numUpdatedRows > 0n) await alongside?.(db);
      return numUpdatedRows > 0n;
    });
  }

  async append(id: string, position: number, text: string): Promise<void> {
    await this.#db
      .insertInto("build_logs")
      .values({ build_id: id, position, at_ms: Date.now(), text })
      .onConflict((known) => known.doNothing())
      .execute();
  }

  async log(id: string, from: number): Promise<{ position: number; atMs: number; text: string }[]> {
    const query = this.#db.selectFrom("build_logs").select(["position", "at_ms as atMs", "text"]);
    return query.where("build_id", "=", id).where("position", ">=", from).orderBy("position").execute();
  }

  async expire(nowMs: number): Promise<void> {
    const old = this.#db
      .selectFrom("builds")
      .select("id")
      .where("created_ms", "<", nowMs - LIMITS.buildRetentionMs);
    await this.#db.deleteFrom("build_logs").where("build_id", "in", old).execute();
    await this.#db.deleteFrom("builds").where("id", "in", old).execute();
  }

  async #read(filter: { id?: string; org_id?: string }, states?: Row["state"][]): Promise<Build[]> {
    let query = this.#db
      .selectFrom("builds")
      .selectAll()
      .where((is) => is.and(filter));
    if (states) query = query.where("state", "in", states);
    const rows = await query.orderBy("created_ms", "desc").limit(LIMITS.maxPageSize).execute();
    const lapsed = rows.flatMap((row) => {
      const error = lapseOf(row);
      return error ? { id: row.id, error } : [];
    });
    for (const { id, error } of lapsed) await this.end(id, { error });
    return lapsed.length > 0 ? this.#read(filter, states) : rows.map(buildOf);
  }
}
