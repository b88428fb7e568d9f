import { setTimeout as sleep } from "node:timers/promises";
import type { Admin, Organization, OrganizationSettings, QuotaStanding } from "@kilnbox/sdk";
import { type Command, InvalidArgumentError, Option } from "commander";
import { wholeNumber } from "../flags.ts";
import { print, printJson, printTable, say } from "../terminal.ts";
import { type AccountFlags, adminFor, findOrganization, jsonCommand } from "./account.ts";
import { addPlanCommands } from "./plan.ts";
import { limitsIn, orNone, QUOTAS, withQuotaOptions } from "./quota-flags.ts";

const withSettings = (command: Command): Command =>
  withQuotaOptions(command)
    .option("--max-requests-per-minute <n>", "API calls, across all gateways", orNone(wholeNumber(1, 1e9)))
    .option("--max-creates-per-minute <n>", "new sandboxes, a fork's included", orNone(wholeNumber(1, 1e9)))
    .option("--stripe-customer-id <id>", "the Stripe customer that its usage goes to")
    .option("--stripe-customer-label <key>", "a label whose value, where there is one, is that customer instead")
    .addOption(new Option("--prepaid <switch>", "pause its sandboxes when it has no credit").choices(["on", "off"]))
    .option(
      "--warn-at <percents>",
      "warn at these shares of a spend limit or of its credit, such as 50,90, or none",
      shares,
    )
    .addOption(new Option("--zero-retention <switch>", "make every sandbox ephemeral").choices(["on", "off"]));

interface SettingFlags extends AccountFlags {
  prepaid?: "on" | "off";
  warnAt?: number[];
  zeroRetention?: "on" | "off";
}

function shares(text: string): number[] {
  if (text === "none") return [];
  if (/^\d\d?%?(,\d\d?%?)*$/.test(text)) return text.split(",").map((percent) => Number.parseInt(percent, 10) / 100);
  throw new InvalidArgumentError("Give percentages under 100, such as 50,90.");
}

const settingsIn = (flags: SettingFlags): Partial<OrganizationSettings> => ({
  ...limitsIn(flags),
  prepaid: flags.prepaid && flags.prepaid === "on",
  warnAt: flags.warnAt,
  zeroRetention: flags.zeroRetention && flags.zeroRetention === "on",
});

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
    STATE: ({ suspended }) => (suspended ? "suspended" : "active"),
  });
}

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
    .option("--currency <code>", "what its prices are in, for good (default: that of the defaults, or USD)")
    .option("--no-defaults", "without the default plan and credit")
    .action(async (name: string, flags: SettingFlags & { currency?: string; defaults: boolean }) => {
      const created = await (await adminFor(flags)).createOrganization({
        name,
        currency: flags.currency,
        withDefaults: flags.defaults,
        ...settingsIn(flags),
      });
      if (flags.json) printJson(created);
      else print(created.id);
    });

  withSettings(jsonCommand(org, "set", "change the limits that are named; none removes one"))
    .argument("<org>", "its id or name")
    .action(async (name: string, flags: SettingFlags) => {
      const admin = await adminFor(flags);
      const changed = await admin.updateOrganization((await findOrganization(admin, name)).id, settingsIn(flags));
      if (flags.json) printJson(changed);
      else await printOrganizations(admin, [changed]);
    });

  jsonCommand(org, "ls", "list organizations, with each quota as USED/LIMIT").action(async (flags: AccountFlags) => {
    const admin = await adminFor(flags);
    const orgs = await admin.organizations();
    if (flags.json) printJson(orgs);
    else await printOrganizations(admin, orgs);
  });

  for (const [name, suspended, description] of [
    ["suspend", true, "refuse an organization's keys and URLs, and pause its sandboxes"],
    ["unsuspend", false, "let it carry on"],
  ] as const)
    jsonCommand(org, name, description)
      .argument("<org>", "its id or name")
      .action(async (which: string, flags: AccountFlags) => {
        const admin = await adminFor(flags);
        const changed = await admin.updateOrganization((await findOrganization(admin, which)).id, { suspended });
        if (flags.json) printJson(changed);
      });

  jsonCommand(org, "rm", "delete an organization and all that it has stored, but for its ledger")
    .argument("<org>", "its id or name")
    .option("--yes", "confirm it, since this can't be undone")
    .option("--no-wait", "return before every node has erased it")
    .action(async (which: string, flags: AccountFlags & { yes?: boolean; wait: boolean }) => {
      const admin = await adminFor(flags);
      const { id, name } = await findOrganization(admin, which);
      if (!flags.yes)
        throw new Error(
          `This deletes every sandbox, snapshot, volume and image of ${name}, for good. Add --yes to do that.`,
        );
      let deleted = await admin.deleteOrganization(id);
      say(
        `${name} is deleted. Its invoices are under its id, ${id}.${flags.wait ? " Waiting for every node to erase it..." : ""}`,
      );
      for (; flags.wait && !deleted.erasedAt; deleted = await admin.organization(id)) await sleep(500);
      if (flags.json) printJson(deleted);
    });

  addPlanCommands(org);
}
