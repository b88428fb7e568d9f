import type { Command } from "commander";
import { print, printJson, say } from "../terminal.ts";
import { type AccountFlags, adminFor, findOrganization, jsonCommand } from "./account.ts";

export function addStoreCommands(program: Command): void {
  const store = program.command("store").description("manage the encryption of the store, with the admin key");
  jsonCommand(store, "encrypt", "encrypt what an earlier release stored unencrypted").action(
    async (flags: AccountFlags) => {
      const admin = await adminFor(flags);
      let progress = await admin.encryptStore();
      for (; !progress.done; progress = await admin.encryptStore()) say(`${progress.encrypted} so far.`);
      if (flags.json) printJson(progress);
      else print(`Encrypted ${progress.encrypted} paused sandboxes, snapshots, volumes and images.`);
      if (progress.failures.length > 0)
        throw new Error(
          `These are still unencrypted. Mend the cause, and run this again.\n${progress.failures.join("\n")}`,
        );
    },
  );

  jsonCommand(store, "rotate-keys", "replace every organization's key, which rewrites nothing in the store")
    .option("--org <org>", "only this organization's, by id or name")
    .action(async (flags: AccountFlags) => {
      const admin = await adminFor(flags);
      const count = await admin.rotateStoreKeys({ orgId: flags.org && (await findOrganization(admin, flags.org)).id });
      if (flags.json) printJson({ count });
      else print(`Replaced the keys of ${count} organizations.`);
    });
}
