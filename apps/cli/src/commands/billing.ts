import type { Credits, Invoice } from "@kilnbox/sdk";
import { type Command, Option } from "commander";
import { instant } from "../flags.ts";
import { print, printJson, printTable } from "../terminal.ts";
import { type AccountFlags, accountCommand, accountFor, adminFor, findOrganization, jsonCommand } from "./account.ts";

function printCredits({ items, balance, currency }: Credits): void {
  printTable(items, {
    ID: (each) => each.id,
    AMOUNT: (each) => each.amount,
    USED: (each) => each.used,
    LEFT: (each) => each.remaining,
    EXPIRES: (each) => each.expiresAt,
    NOTE: (each) => each.note,
  });
  print(`Balance: ${balance} ${currency}`);
}

function printInvoice({ lines, groups, total, currency, final }: Invoice): void {
  printTable(lines, {
    ...(groups && { FOR: (each) => each.labelValue }),
    ITEM: (each) => each.description,
    QUANTITY: ({ quantity, unit }) => quantity && `${Number(Number(quantity).toFixed(6))} ${unit}`,
    RATE: (each) => each.rate,
    AMOUNT: (each) => each.amount,
  });
  print(`Total${final ? "" : " so far"}: ${total} ${currency}`);
}

function addCreditCommands(program: Command): void {
  const credit = program.command("credit").description("see and grant credit");
  accountCommand(credit, "ls", "show the balance, and each credit in the order of its use").action(
    async (flags: AccountFlags) => (flags.json ? printJson : printCredits)(await (await accountFor(flags)).credits()),
  );

  jsonCommand(credit, "grant", "grant credit, with the admin key, and print its id")
    .argument("<org>", "its id or name")
    .argument("<amount>", "in its currency, such as 25.00")
    .option("--expires <time>", "when, or in how long (default: never)", instant(1))
    .option("--note <text>", "shown to the organization, also on its invoices")
    .action(async (org: string, amount: string, flags: AccountFlags & { expires?: string; note?: string }) => {
      const admin = await adminFor(flags);
      const { id } = await findOrganization(admin, org);
      const granted = await admin.grantCredit(id, { amount, expiresAt: flags.expires, note: flags.note });
      if (flags.json) printJson(granted);
      else print(granted.id);
    });

  jsonCommand(credit, "withdraw", "end a credit now, with the admin key")
    .argument("<org>", "its id or name")
    .argument("<id>")
    .action(async (org: string, id: string, flags: AccountFlags) => {
      const admin = await adminFor(flags);
      await admin.withdrawCredit((await findOrganization(admin, org)).id, id);
      if (flags.json) printJson([id]);
    });
}

export function addBillingCommands(program: Command): void {
  addCreditCommands(program);
  accountCommand(program, "invoice", "show a month's invoice, or with no month, list them")
    .argument("[month]", "as YYYY-MM")
    .option("--label <key>", "split the usage by this label")
    .addOption(new Option("--export <format>", "print it as a file").choices(["csv", "html"]).conflicts("json"))
    .action(async (month: string | undefined, flags: AccountFlags & { label?: string; export?: "csv" | "html" }) => {
      const [account, { label, export: format }] = [await accountFor(flags), flags];
      if (month && format) return void process.stdout.write(await account.exportInvoice(month, { format, label }));
      if (month) return (flags.json ? printJson : printInvoice)(await account.invoice(month, { label }));
      if (label || format) throw new Error("--label and --export are for one invoice. Give its month, as YYYY-MM.");
      const invoices = await account.invoices();
      if (flags.json) return printJson(invoices);
      printTable(invoices, {
        MONTH: (each) => each.month,
        STATE: ({ final }) => (final ? "final" : "draft"),
        SUBTOTAL: (each) => each.subtotal,
        CREDITS: (each) => each.credits,
        TOTAL: (each) => each.total,
        CURRENCY: (each) => each.currency,
      });
    });
}
