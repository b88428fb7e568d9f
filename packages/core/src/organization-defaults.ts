import { OrganizationDefaults } from "@kilnbox/api-schema/billing";
import type { Ledger } from "@kilnbox/ledger";
import { newId, parseCost } from "@kilnbox/model";
import type { Services } from "./services.ts";

const NAME = "organization defaults 1";

export async function readDefaults({ db }: Pick<Services, "db">): Promise<OrganizationDefaults | undefined> {
  const row = await db.selectFrom("settings").select("value").where("name", "=", NAME).executeTakeFirst();
  return row && OrganizationDefaults.parse(JSON.parse(row.value));
}

/** Organizations that exist stay as they are. */
export async function setDefaults({ db }: Pick<Services, "db">, defaults: OrganizationDefaults): Promise<void> {
  const row = { name: NAME, value: JSON.stringify(defaults) };
  await (defaults.plan || defaults.credit || defaults.prepaid
    ? db
        .insertInto("settings")
        .values(row)
        .onConflict((known) => known.column("name").doUpdateSet(row))
    : db.deleteFrom("settings").where("name", "=", NAME)
  ).execute();
}

export async function applyDefaults(
  ledger: Ledger,
  orgId: string,
  { plan, credit }: OrganizationDefaults,
): Promise<void> {
  if (plan) await ledger.plans.add(orgId, { id: newId("p"), ...plan });
  if (!credit) return;
  const expiresMs = credit.ttlMs ? Date.now() + credit.ttlMs : null;
  await ledger.credits.grant(orgId, { id: newId("c"), amount: parseCost(credit.amount), note: credit.note, expiresMs });
}
