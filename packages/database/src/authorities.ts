import type { Database } from "./database.ts";
import type { Sealer } from "./sealer.ts";

/** A private key that every service shares. The first to ask makes it, and SQL keeps it sealed. `what` names it in an error. */
export async function sharedKey(
  db: Database,
  sealer: Sealer,
  { name, what }: { name: string; what: string },
  make: () => string | Promise<string>,
): Promise<string> {
  for (;;) {
    const row = await db.selectFrom("authorities").selectAll().where("name", "=", name).executeTakeFirst();
    if (row) return sealer.open(row.sealed, [name], what);
    await db
      .insertInto("authorities")
      .values({ name, sealed: sealer.seal(await make(), [name]) })
      .onConflict((known) => known.doNothing())
      .execute();
  }
}
