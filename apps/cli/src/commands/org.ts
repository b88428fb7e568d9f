import type { Admin, Organization, Plan, QuotaStanding } from "@kilnbox/sdk";
import type { Command } from "commander";
import { commaSeparated, instant, keyValue, wholeNumber } from "../flags.ts";
import { print, printJson, printTable } from "../terminal.ts";
import { type AccountFlags, adminFor, findOrganization, jsonCommand } from "./account.ts";
import { limitsIn, orNone, QUOTAS, withQuotaOptions } from "./quota-flags.ts";

const withSettings = (command: Command): Command =>
  withQuotaOptions(command)
    .option("--max-requests-per-minute <n>", "API calls, across all gateways", orNone(wholeNumber(1, 1e9)))
    .option("--max-creates-per-minute <n>", "new sandboxes, a fork's included", orNone(wholeNumber(1, 1e9)))
    .option("--stripe-customer-id <id>", "the Stripe customer that its usage goes to")
    .option("--stripe-customer-label <key>", "a label whose value, where there is one, is that customer instead");

type Row = Organization & { quota: QuotaStanding };

/** Each quota as USED/LIMIT. */
async function printOrganizations(admin: Admin, orgs: Organization[]): Promise<void> {
  const rows: Row[] = [];
  for (const org of orgs) rows.push({ ...org, quota: await admin.account(org.id).quota() });
  printTable<Row>(rows, {
    ID: (each) => each.id,
    NAME: (each) => each.name,
    ...Object.fromEntries(
      QUOTAS.map(([heading, limit, held]) => [heading, ({ quota }: Row) => `${held(quota)}/${limit(quota) ?? "-"}`]),
    ),
    "MAX SPEND": (each) => each.maxSpend,
    CURRENCY: (each) => each.currency,
  });
}

const printPlans = (plans: Plan[]): void =>
  printTable(plans, {
    ID: (each) => each.id,
    NAME: (each) => each.name,
    FROM: (each) => each.effectiveFrom,
    RATES: ({ rates }) =>
      Object.entries(rates)
        .map((pair) => pair.join("="))
        .join(","),
  });

export function addOrgCommands(program: Command): void {
  const org = program.command("org").description("manage organizations, with the admin key");
  withSettings(
    jsonCommand(
      org,
      "create",
      "create an organization, which may have 100 sandboxes unless told otherwise, and print its id",
    ),
  )
    .argument("<name>")
    .option("--currency <code>", "what its prices are in, for good (default: USD)")
    .action(async (name: string, flags: AccountFlags & { currency?: string }) => {
      const created = await (await adminFor(flags)).createOrganization({
        name,
        currency: flags.currency,
        ...limitsIn(flags),
      });
      if (flags.json) printJson(created);
      else print(created.id);
    });

  withSettings(jsonCommand(org, "set", "change the limits that are named; none removes one"))
    .argument("<org>", "its id or name")
    .action(async (name: string, flags: AccountFlags) => {
      const admin = await adminFor(flags);
      const changed = await admin.updateOrganization((await findOrganization(admin, name)).id, limitsIn(flags));
      if (flags.json) printJson(changed);
      else await printOrganizations(admin, [changed]);
    });

  jsonCommand(org, "ls", "list organizations, with each quota as USED/LIMIT").action(async (flags: AccountFlags) => {
    const admin = await adminFor(flags);
    const orgs = await admin.organizations();
    if (flags.json) printJson(orgs);
    else await printOrganizations(admin, orgs);
  });

  jsonCommand(org, "plan", "set an organization's prices, or with no rates, list its plans")
    .argument("<org>", "its id or name")
    .option(
      "--rate <meter=amount>",
      "sandboxHour, cpuHour, memoryGbHour, diskGbHour, usedCpuHour, egressGb or storedGbHour",
      commaSeparated(keyValue),
    )
    .option("--from <time>", "when they take effect, or in how long (default: now)", instant(1))
    .option("--name <name>", "the plan's")
    .option("--withdraw <id>", "instead, remove a plan that hasn't taken effect")
    .action(
      async (
        name: string,
        flags: AccountFlags & { rate?: Record<string, string>; from?: string; name?: string; withdraw?: string },
      ) => {
        if (!flags.rate && (flags.from || flags.name))
          throw new Error("A plan needs its rates. Give --rate METER=AMOUNT.");
        const admin = await adminFor(flags);
        const { id } = await findOrganization(admin, name);
        if (flags.withdraw) await admin.deletePlan(id, flags.withdraw);
        if (flags.rate) await admin.createPlan(id, { rates: flags.rate, name: flags.name, effectiveFrom: flags.from });
        (flags.json ? printJson : printPlans)(await admin.account(id).plans());
      },
    );
}
