import type { Command } from "commander";
import { dataDirOption } from "../flags.ts";
import { printJson, printTable } from "../terminal.ts";
import { type AccountFlags, adminFor, jsonCommand } from "./account.ts";

export function addNodeCommands(program: Command): void {
  const node = program.command("node").description("manage the nodes, with the admin key");
  jsonCommand(node, "ls", "list nodes, their load and their pools").action(async (flags: AccountFlags) => {
    const nodes = await (await adminFor(flags)).nodes();
    if (flags.json) return printJson(nodes);
    printTable(nodes, {
      ID: (each) => each.id,
      STATE: (each) => each.state,
      MICROVMS: (each) => each.acceleration,
      SERVES: (each) => each.orgId ?? "all",
      VCPU: ({ reserved, capacity }) => `${reserved.cpu}/${capacity.cpu}`,
      "MEMORY MB": ({ reserved, capacity }) => `${reserved.memoryMb}/${capacity.memoryMb}`,
      "DISK GB": ({ reserved, capacity }) => `${reserved.diskGb}/${capacity.diskGb}`,
      POOLS: ({ pools }) => pools.map(({ shape, ready, target }) => `${shape.isolation} ${ready}/${target}`).join(", "),
    });
  });

  node
    .command("forget")
    .description(
      "declare a silent node dead: its sandboxes fail, its snapshots are lost, and billing stops waiting for it",
    )
    .argument("<id>")
    .addOption(dataDirOption())
    .action(async (id: string, flags: AccountFlags) => (await adminFor(flags)).forgetNode(id));
}
