import { setTimeout as sleep } from "node:timers/promises";
import type { Admin } from "@kilnbox/sdk";
import type { Command } from "commander";
import { dataDirOption, durationMs } from "../flags.ts";
import { print, printJson, printTable, say, shellQuote } from "../terminal.ts";
import { type AccountFlags, adminFor, jsonCommand } from "./account.ts";
import { nodeDirOption, runsNode } from "./serve-node.ts";

const STALL_MS = 600_000;

export function addNodeCommands(program: Command): void {
  const node = program.command("node").description("manage the nodes, with the admin key");
  jsonCommand(node, "ls", "list nodes, their load and their pools").action(async (flags: AccountFlags) => {
    const nodes = await (await adminFor(flags)).nodes();
    if (flags.json) return printJson(nodes);
    printTable(nodes, {
      ID: (each) => each.id,
      STATE: (each) => each.state,
      SANDBOXES: (each) => each.sandboxes,
      MICROVMS: ({ runtimes, acceleration }) =>
        runtimes?.length && runtimes.every((each) => each.acceleration === "native") ? "none" : acceleration,
      SERVES: (each) => each.orgId ?? "all",
      VCPU: ({ reserved, capacity }) => `${reserved.cpu}/${capacity.cpu}`,
      "MEMORY MB": ({ reserved, capacity }) => `${reserved.memoryMb}/${capacity.memoryMb}`,
      "DISK GB": ({ reserved, capacity }) => `${reserved.diskGb}/${capacity.diskGb}`,
      RUNTIMES: ({ runtimes }) => runtimes?.map(({ name }) => name).join(","),
      POOLS: ({ pools }) => pools.map(({ shape, ready, target }) => `${shape.isolation} ${ready}/${target}`).join(", "),
    });
  });

  jsonCommand(node, "token", "print the command with which a host joins as a node")
    .option("--ttl <duration>", "how long it can be used, by any number of hosts (default: 1h)", durationMs)
    .action(async (flags: AccountFlags & { ttl?: number }) => {
      const made = await (await adminFor(flags)).createJoinToken({ ttlMs: flags.ttl });
      if (flags.json) printJson(made);
      else print(`kilnbox node join ${shellQuote(made.url)} ${made.token}`);
    });

  runsNode(
    node
      .command("join")
      .description("join a fleet, and run this host's node agent")
      .argument("<url>", "a gateway's")
      .argument("<token>"),
  );

  node
    .command("erase")
    .description(
      "on a node's own host, once its agent has stopped: remove the node, with any sandboxes that it still has",
    )
    .addOption(nodeDirOption())
    .action(async ({ dataDir }: { dataDir: string }) => {
      const [{ eraseNode }, { provideAssets }] = await Promise.all([
        import("@kilnbox/node-agent"),
        import("../setup.ts"),
      ]);
      say(`The node is removed, with ${await eraseNode(dataDir, await provideAssets())} sandboxes.`);
    });

  const onNode = (name: string, description: string): Command =>
    node.command(name).description(description).argument("<id>").addOption(dataDirOption());

  onNode("drain", "move every sandbox and snapshot to other nodes, and keep new ones off it")
    .option("--no-wait", "return at once")
    .option("--cancel", "instead, let it take sandboxes again")
    .action(async (id: string, flags: AccountFlags & { wait: boolean; cancel?: boolean }) => {
      const admin = await adminFor(flags);
      await admin.setDraining(id, !flags.cancel);
      if (flags.wait && !flags.cancel) await untilEmpty(admin, id);
    });

  onNode(
    "forget",
    "declare an unreachable node dead, once you know that its host is off: what it had stored comes back elsewhere, and the rest is lost",
  ).action(async (id: string, flags: AccountFlags) => (await adminFor(flags)).forgetNode(id));

  onNode("revoke", "end the credentials of a node that you no longer trust, for good, and declare it dead").action(
    async (id: string, flags: AccountFlags) => (await adminFor(flags)).revokeNode(id),
  );
}

async function untilEmpty(admin: Admin, id: string): Promise<void> {
  for (let [last, sinceMs] = ["", 0]; ; await sleep(500)) {
    const found = (await admin.nodes()).find((each) => each.id === id);
    if (found && found.sandboxes + found.snapshots + found.volumes === 0) return say(`Node ${id} is empty.`);
    const left = `${found?.sandboxes ?? "Its"} sandboxes, ${found?.snapshots ?? "its"} snapshots and ${found?.volumes ?? "its"} volumes are left`;
    if (left !== last) {
      [last, sinceMs] = [left, performance.now()];
      say(`${left}.`);
    }
    if (performance.now() - sinceMs > STALL_MS)
      throw new Error(
        `${left}, and none has moved for ten minutes. The drain goes on; the controller's log says what blocks it.`,
      );
  }
}
