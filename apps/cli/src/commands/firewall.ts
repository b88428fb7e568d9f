import type { Egress } from "@kilnbox/sdk";
import type { Command } from "commander";
import { jsonOption } from "../flags.ts";
import { print, printJson, printTable, say } from "../terminal.ts";
import { onSandbox, sandboxFrom, type Where } from "./find.ts";

type Flags = Where & { json?: boolean };

const split = (rules: string[]): string[] => rules.flatMap((rule) => rule.split(",")).filter(Boolean);

function show(egress: Egress, { json }: Flags): void {
  if (json) printJson(egress);
  else if (egress.deny) for (const rule of egress.deny) print(`deny ${rule}`);
  else if (!egress.allow?.length) say(egress.allow ? "Its egress is closed." : "Its egress is open.");
  else for (const rule of egress.allow) print(rule);
}

export function addFirewallCommands(program: Command): void {
  const group = program.command("firewall").description("decide what a sandbox may reach");
  const command = (name: string, description: string): Command =>
    onSandbox(group, name, description).addOption(jsonOption());
  const set = async (sandbox: string, egress: Egress, flags: Flags): Promise<void> =>
    show(await (await sandboxFrom(sandbox, flags)).setEgress(egress), flags);

  command("set", "allow these and nothing else, and print them as they were understood")
    .argument("<rules...>", "hosts, *.domains, addresses and ranges, each with an optional :port")
    .action((sandbox: string, rules: string[], flags: Flags) => set(sandbox, { allow: split(rules) }, flags));
  command("deny", "allow the whole internet but these")
    .argument("<rules...>", "addresses and ranges, each with an optional :port")
    .action((sandbox: string, rules: string[], flags: Flags) =>
      set(sandbox, { allow: null, deny: split(rules) }, flags),
    );
  command("open", "allow the whole internet").action((sandbox: string, flags: Flags) =>
    set(sandbox, { allow: null }, flags),
  );
  command("close", "allow nothing").action((sandbox: string, flags: Flags) => set(sandbox, { allow: [] }, flags));
  command("get", "print its rules").action(async (sandbox: string, flags: Flags) =>
    show((await sandboxFrom(sandbox, flags)).info.egress, flags),
  );
  command("refusals", "list what it was refused, newest first").action(async (sandbox: string, flags: Flags) => {
    const refusals = await (await sandboxFrom(sandbox, flags)).refusals();
    if (flags.json) return printJson(refusals);
    printTable(refusals, {
      WHEN: ({ at }) => at.replace(/\.\d+/, ""),
      PROTOCOL: ({ protocol }) => protocol,
      TARGET: ({ target }) => target,
      PORT: ({ port }) => port,
      REASON: ({ reason }) => reason,
    });
  });
}
