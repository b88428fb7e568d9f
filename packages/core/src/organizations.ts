import { idempotencyMismatch } from "@kilnbox/api-schema/common";
import { type OrganizationSettings, organizationView } from "@kilnbox/api-schema/organization";
import { BOOTSTRAP_KEY, type Organization, Organizations } from "@kilnbox/database";
import { ServiceError } from "@kilnbox/errors";
import { inLedgerTransaction, ledgerIn, type Plan } from "@kilnbox/ledger";
import { derivedId, fingerprint, newId } from "@kilnbox/model";
import type { z } from "zod";
import { noSuchOrganization } from "./accounts.ts";
import { reviewCredit } from "./credits.ts";
import { applyDefaults, readDefaults } from "./organization-defaults.ts";
import type { Services } from "./services.ts";

// These are the operator's, so they take no caller.

type Settings = z.infer<typeof OrganizationSettings>;
type OrganizationServices = Pick<Services, "accounts" | "ledger" | "db" | "directory">;

/** It gets the default plan and credit in the same transaction, so that no crash leaves it running free. */
export async function createOrganization(
  services: OrganizationServices,
  { withDefaults, ...request }: Settings & { name: string; currency?: string; withDefaults: boolean },
  idempotencyKey: string | undefined,
): Promise<Organization> {
  const defaults = withDefaults ? await readDefaults(services) : undefined;
  const { name, currency = defaults?.currency ?? "USD", ...settings } = request;
  if (defaults && defaults.currency !== currency)
    throw new ServiceError(
      "invalid_request",
      `The default plan and credit are in ${defaults.currency}. Leave currency out, or give withDefaults: false and then a plan of its own.`,
    );
  const id = idempotencyKey ? derivedId("o", idempotencyKey) : newId("o");
  const org = await inLedgerTransaction(services.db, 1, async ({ db }) => {
    const organizations = new Organizations(db);
    const known = await organizations.get(id);
    const added =
      known ?? (await organizations.add({ id, name, currency }, { prepaid: defaults?.prepaid, ...settings }));
    if (!known && added && defaults) await applyDefaults(ledgerIn(db), id, defaults);
    return added;
  });
  if (!org) throw new ServiceError("name_taken", `An organization is already named "${name}". Choose another name.`);
  const view = organizationView(org);
  if (fingerprint({ ...view, ...request }) !== fingerprint(view)) throw idempotencyMismatch();
  if (org.prepaid) await reviewCredit(services, id);
  return org;
}

export async function changeOrganization(
  services: OrganizationServices,
  id: string,
  settings: Settings,
): Promise<Organization> {
  const { accounts, directory } = services;
  await accounts.getUndeleted(id);
  if (settings.zeroRetention)
    for await (const { entry } of directory.sandboxes.scan(id, "live"))
      if (!entry.spec.ephemeral)
        throw new ServiceError(
          "invalid_request",
          `Sandbox ${entry.spec.id} isn't ephemeral, and would go on being stored. Have the organization delete such sandboxes first.`,
        );
  const org = await accounts.organizations.change(id, settings);
  if (!org) throw noSuchOrganization();
  accounts.changed();
  if (settings.prepaid) await reviewCredit(services, id);
  return org;
}

/** Cuts it off, and ends its charges. The controller then removes what it has. Safe to repeat. */
export async function deleteOrganization({ accounts, db }: OrganizationServices, id: string): Promise<Organization> {
  if (id === BOOTSTRAP_KEY.orgId)
    throw new ServiceError(
      "invalid_request",
      "The cluster's own key belongs to `default`, so that can't be deleted. Suspend it instead.",
    );
  await inLedgerTransaction(db, 1, async ({ db: within }) => {
    const organizations = new Organizations(within);
    if ((await organizations.get(id))?.deletedAt !== null) return;
    await organizations.markDeleted(id);
    await ledgerIn(within).plans.end(id);
    const revoked_at = new Date().toISOString();
    await within
      .updateTable("api_keys")
      .set({ revoked_at })
      .where("org_id", "=", id)
      .where("revoked_at", "is", null)
      .execute();
  });
  accounts.changed();
  return (await accounts.get(id)).org;
}

/** Sets an organization's prices from `effectiveMs` on, or from now. */
export async function createPlan(
  services: Pick<Services, "accounts" | "ledger">,
  orgId: string,
  { effectiveMs, ...prices }: Omit<Plan, "id" | "effectiveMs"> & { effectiveMs: number | undefined },
  idempotencyKey: string | undefined,
): Promise<Plan> {
  const { org } = await services.accounts.getUndeleted(orgId);
  const id = idempotencyKey ? derivedId("p", org.id, idempotencyKey) : newId("p");
  const plan = await services.ledger.plans.add(org.id, { id, effectiveMs, ...prices });
  if (fingerprint(plan) !== fingerprint({ id, effectiveMs: plan.effectiveMs, ...prices })) throw idempotencyMismatch();
  await reviewCredit(services, org.id);
  return plan;
}
