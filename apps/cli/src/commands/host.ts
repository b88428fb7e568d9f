import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "commander";
import { setting } from "../flags.ts";
import { say } from "../terminal.ts";
import { nodeDirOption } from "./serve-node.ts";

export function addHostCommands(program: Command): void {
  const host = program.command("host").description("look after the machine that Kilnbox runs on");

  host
    .command("update")
    .description("take Debian's security updates into QEMU, the guest kernel and the built-in images")
    .action(async () => {
      await (await import("../setup.ts")).provideUpdates();
      say(
        "The updates are ready. New sandboxes get them once you restart kilnbox-node, or run `kilnbox down` and `kilnbox up`.",
      );
    });

  host
    .command("prepare")
    .description("make the folder of a file:/// store, for the user kilnbox (kilnbox-prepare.service runs this)")
    .addOption(setting("--store <url>", "the fleet's store"))
    .action(async ({ store }: { store?: string }) => {
      if (store?.startsWith("file:")) await (await import("../store-folder.ts")).prepareStoreFolder(store, "kilnbox");
    });

  host
    .command("pause")
    .description("pause the sandboxes of a node whose agent has stopped (kilnbox-node.service runs this at shutdown)")
    .addOption(nodeDirOption())
    .action(async ({ dataDir }: { dataDir: string }) => {
      if (!existsSync(join(dataDir, "node.json")))
        throw new Error(`There is no node in ${dataDir}. Give its --data-dir.`);
      const [{ reclaimNode }, { provideAssets }] = await Promise.all([
        import("@kilnbox/node-agent"),
        import("../setup.ts"),
      ]);
      say(`Sandboxes that are paused on this node: ${await reclaimNode(dataDir, await provideAssets(), "pause")}.`);
    });
}
