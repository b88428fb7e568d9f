import type { LabelLimit } from "@kilnbox/sdk";
import type { Command } from "commander";
import { printJson, printTable, say } from "../terminal.ts";
import { type AccountFlags, accountCommand, accountFor } from "./account.ts";
import { LIMIT_COLUMNS, limitsIn, QUOTAS, withQuotaOptions } from "./quota-flags.ts";

const LABEL = "KEY=VALUE, or KEY for each of its values that has no limits of its own";

function which(text: string): { label: string; value?: string } {
  const [label = "", ...value] = text.split("=");
  return { label, value: value.length > 0 ? value.join("=") : undefined };
}

const printLimits = (limits: LabelLimit[]): void =>
  printTable<LabelLimit>(limits, {
    LABEL: ({ label, value }) => (value === null ? label : `${label}=${value}`),
    ...LIMIT_COLUMNS,
  });

export function addLimitCommands(program: Command): void {
  const group = program.command("limit").description("quotas and spend limits that follow a label");
  withQuotaOptions(accountCommand(group, "set", "replace a label's limits"))
    .argument("<label>", LABEL)
    .action(async (label: string, flags: AccountFlags) => {
      const limit = await (await accountFor(flags)).setLimit({ ...which(label), ...limitsIn(flags) });
      if (flags.json) printJson(limit);
      else printLimits([limit]);
    });

  accountCommand(group, "ls", "list the limits on labels").action(async (flags: AccountFlags) =>
    (flags.json ? printJson : printLimits)(await (await accountFor(flags)).limits()),
  );

  accountCommand(group, "rm", "remove a label's limits")
    .argument("<label>", LABEL)
    .action(async (label: string, flags: AccountFlags) => {
      await (await accountFor(flags)).deleteLimit(which(label));
      if (flags.json) printJson(which(label));
    });

  accountCommand(group, "show", "show what the organization holds and may hold, or one value of a label")
    .argument("[label]", "KEY=VALUE")
    .action(async (label: string | undefined, flags: AccountFlags) => {
      const quota = await (await accountFor(flags)).quota(label === undefined ? {} : which(label));
      if (flags.json) return printJson(quota);
      const rows = [
        ...QUOTAS.map(([name, limit, held]) => ({ name, held: held(quota), limit: limit(quota) })),
        { name: "SPEND", held: undefined, limit: quota.maxSpend },
      ];
      printTable(rows, { "": (row) => row.name, HELD: (row) => row.held, LIMIT: (row) => row.limit });
      if (quota.spendLimitReached) say("A spend limit has been reached, so new work is refused.");
    });
}
