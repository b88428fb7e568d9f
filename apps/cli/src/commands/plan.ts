import type { Plan, Prices } from "@kilnbox/sdk";
import { type Command, InvalidArgumentError } from "commander";
import { commaSeparated, durationMs, instant, keyValue } from "../flags.ts";
import { printJson, printTable } from "../terminal.ts";
import { type AccountFlags, adminFor, findOrganization, jsonCommand } from "./account.ts";

type SpecialRates = Record<string, Record<string, string>>;

interface PriceFlags extends AccountFlags {
  name?: string;
  rate?: Record<string, string>;
  runtimeRate?: SpecialRates;
  imageRate?: SpecialRates;
  monthlyFee?: string;
  includedCredit?: string;
}

function specialRate(text: string, earlier: SpecialRates = {}): SpecialRates {
  const [, name, meter, amount] = /^(.+):(\w+)=(.+)$/.exec(text) ?? [];
  if (name && meter && amount) return { ...earlier, [name]: { ...earlier[name], [meter]: amount } };
  throw new InvalidArgumentError("Give NAME:METER=AMOUNT, such as desktop:sandboxHour=0.05.");
}

const withPrices = (command: Command): Command =>
  command
    .option(
      "--rate <meter=amount>",
      "sandboxHour, cpuHour, memoryGbHour, diskGbHour, usedCpuHour, egressGb, storedGbHour, volumeGbHour or imageGbHour",
      commaSeparated(keyValue),
    )
    .option("--runtime-rate <runtime:meter=amount>", "a rate for one runtime", commaSeparated(specialRate))
    .option("--image-rate <image:meter=amount>", "a rate for one image", commaSeparated(specialRate))
    .option("--monthly-fee <amount>", "charged for each month")
    .option("--included-credit <amount>", "granted for each month")
    .option("--name <name>", "the plan's");

function pricesIn({ name, rate, runtimeRate, imageRate, monthlyFee, includedCredit }: PriceFlags): Prices | undefined {
  if (rate || runtimeRate || imageRate || monthlyFee || includedCredit)
    return {
      name,
      rates: rate ?? {},
      ratesByRuntime: runtimeRate,
      ratesByImage: imageRate,
      monthlyFee,
      includedCredit,
    };
  if (name) throw new Error("A plan needs its rates. Give --rate METER=AMOUNT.");
  return undefined;
}

const pairsIn = (rates: object, prefix = ""): string[] => Object.entries(rates).map((pair) => prefix + pair.join("="));

const printPlans = (plans: Plan[]): void =>
  printTable(plans, {
    ID: (each) => each.id,
    NAME: (each) => each.name,
    FROM: (each) => each.effectiveFrom,
    ...(plans.some((each) => each.monthlyFee ?? each.includedCredit) && {
      FEE: (each) => each.monthlyFee,
      INCLUDED: (each) => each.includedCredit,
    }),
    RATES: ({ rates, ratesByRuntime = {}, ratesByImage = {} }) => {
      const special = [...Object.entries(ratesByRuntime), ...Object.entries(ratesByImage)];
      return [...pairsIn(rates), ...special.flatMap(([name, own]) => pairsIn(own, `${name}:`))].join(",");
    },
  });

export function addPlanCommands(org: Command): void {
  withPrices(jsonCommand(org, "plan", "set an organization's prices, or with none, list its plans"))
    .argument("<org>", "its id or name")
    .option("--from <time>", "when they take effect, or in how long (default: now)", instant(1))
    .option("--withdraw <id>", "instead, remove a plan that hasn't taken effect")
    .action(async (name: string, flags: PriceFlags & { from?: string; withdraw?: string }) => {
      const prices = pricesIn(flags);
      if (!prices && flags.from) throw new Error("A plan needs its rates. Give --rate METER=AMOUNT.");
      const admin = await adminFor(flags);
      const { id } = await findOrganization(admin, name);
      if (flags.withdraw) await admin.deletePlan(id, flags.withdraw);
      if (prices) await admin.createPlan(id, { ...prices, effectiveFrom: flags.from });
      (flags.json ? printJson : printPlans)(await admin.account(id).plans());
    });

  type DefaultFlags = PriceFlags & {
    currency?: string;
    credit?: string;
    creditTtl?: number;
    prepaid?: boolean;
    clear?: boolean;
  };
  withPrices(jsonCommand(org, "defaults", "replace what new organizations get, or with no flag, print it"))
    .option("--currency <code>", "what the amounts are in (default: USD)")
    .option("--credit <amount>", "a credit for signing up")
    .option("--credit-ttl <duration>", "how long that lasts (default: for good)", durationMs)
    .option("--prepaid", "make them prepaid")
    .option("--clear", "give them nothing")
    .action(async (flags: DefaultFlags) => {
      const [admin, plan, { currency, credit: amount, creditTtl: ttlMs, prepaid }] = [
        await adminFor(flags),
        pricesIn(flags),
        flags,
      ];
      const isGiven = Boolean(plan || amount || prepaid);
      if ((ttlMs && !amount) || (currency && !isGiven) || (flags.clear && isGiven))
        throw new Error("Give --credit-ttl with --credit, --currency with a rate or a credit, and --clear alone.");
      const credit = amount ? { amount, ttlMs, note: "Sign-up" } : undefined;
      if (isGiven || flags.clear) await admin.setOrganizationDefaults({ currency, plan, credit, prepaid });
      printJson(await admin.organizationDefaults());
    });
}
