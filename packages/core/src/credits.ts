import type { Credit, Credits, GrantRequest } from "@kilnbox/api-schema/billing";
import { idempotencyMismatch } from "@kilnbox/api-schema/common";
import { ServiceError } from "@kilnbox/errors";
import { balanceAt, type Credit as CreditRecord, remainingAt } from "@kilnbox/ledger";
import { derivedId, formatCost, newId, parseCost } from "@kilnbox/model";
import type { Manager } from "./caller.ts";
import type { Services } from "./services.ts";

type CreditServices = Pick<Services, "accounts" | "ledger">;

const timeOf = (ms: number): string | null => (Number.isFinite(ms) ? new Date(ms).toISOString() : null);

function creditView(credit: CreditRecord, atMs: number): Credit {
  const { id, planId = null, note, amount, used, grantedMs, endsMs } = credit;
  const amounts = {
    amount: formatCost(amount),
    used: formatCost(used),
    remaining: formatCost(remainingAt(credit, atMs)),
  };
  return { id, planId, note, ...amounts, grantedAt: new Date(grantedMs).toISOString(), expiresAt: timeOf(endsMs) };
}

/** A grant is dated no earlier than what is complete, which another host's clock may have put ahead of this one's. */
const nowIn = async ({ ledger }: Pick<Services, "ledger">): Promise<number> =>
  Math.max(Date.now(), await ledger.usage.reportedThroughMs());

export async function listCredits(services: Pick<Services, "ledger">, { org }: Manager): Promise<Credits> {
  const atMs = await nowIn(services);
  const credits = await services.ledger.credits.at(org.id, atMs);
  return {
    balance: formatCost(balanceAt(credits, atMs)),
    currency: org.currency,
    items: credits.map((credit) => creditView(credit, atMs)),
  };
}

/** After a change to what an organization may spend, so that it holds before the meter has looked, and so that the meter looks. */
export async function reviewCredit(services: CreditServices, orgId: string): Promise<void> {
  const { accounts, ledger } = services;
  for (let org = await accounts.organizations.get(orgId); org; org = await accounts.organizations.get(orgId)) {
    const atMs = await nowIn(services);
    const isExhausted = org.prepaid && balanceAt(await ledger.credits.at(orgId, atMs), atMs) === 0n;
    if (await accounts.organizations.setExhausted(org, isExhausted)) break;
  }
  accounts.changed();
}

export async function grantCredit(
  { accounts, ledger }: CreditServices,
  orgId: string,
  { amount, note, expiresAt: expiresMs }: GrantRequest,
  idempotencyKey: string | undefined,
): Promise<Credit> {
  const { org } = await accounts.getUndeleted(orgId);
  const id = idempotencyKey ? derivedId("c", org.id, idempotencyKey) : newId("c");
  const grant = await ledger.credits.grant(org.id, {
    id,
    amount: parseCost(amount),
    note,
    expiresMs: expiresMs ?? null,
  });
  if (grant.amount !== parseCost(amount) || grant.note !== note || grant.expiresMs !== (expiresMs ?? null))
    throw idempotencyMismatch();
  accounts.changed();
  const endsMs = expiresMs ?? Number.POSITIVE_INFINITY;
  return creditView({ ...grant, used: 0n, expiresMs: endsMs, endsMs }, grant.grantedMs);
}

export async function withdrawCredit(services: CreditServices, orgId: string, id: string): Promise<void> {
  if (!(await services.ledger.credits.withdraw(orgId, id)))
    throw new ServiceError(
      "not_found",
      "The organization was granted no credit with that id. A plan's credit ends with the plan.",
    );
  await reviewCredit(services, orgId);
}
