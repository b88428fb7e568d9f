import type { Command } from "commander";
import { commaSeparated, instant, listed } from "../flags.ts";
import { print, printJson, printTable } from "../terminal.ts";
import { type AccountFlags, accountCommand, accountFor, adminFor, jsonCommand } from "./account.ts";

export function addKeyCommands(program: Command): void {
  const key = program.command("key").description("manage API keys");
  accountCommand(key, "create", "create a key, and print its secret, which can't be shown again")
    .option("--name <name>", "what it is for")
    .option("--scope <scope>", "what it may do (default: all that its maker may)", commaSeparated(listed))
    .option("--expires <time>", "when, or in how long", instant(1))
    .action(async (flags: AccountFlags & { name?: string; scope?: string[]; expires?: string }) => {
      const created = await (await accountFor(flags)).createKey({
        name: flags.name,
        scopes: flags.scope,
        expiresAt: flags.expires,
      });
      if (flags.json) printJson(created);
      else print(created.secret);
    });

  accountCommand(key, "ls", "list keys, without their secrets").action(async (flags: AccountFlags) => {
    const keys = await (await accountFor(flags)).keys();
    if (flags.json) return printJson(keys);
    printTable(keys, {
      ID: (each) => each.id,
      NAME: (each) => each.name,
      SCOPES: (each) => each.scopes?.join(",") ?? "all",
      "LAST USED": (each) => each.lastUsedAt,
      EXPIRES: (each) => each.expiresAt,
      REVOKED: (each) => each.revokedAt,
    });
  });

  accountCommand(key, "revoke", "revoke keys, and end their calls that are under way")
    .argument("<ids...>")
    .option("--cascade", "also revoke the keys, SSH keys and URLs that came from them")
    .action(async (ids: string[], flags: AccountFlags & { cascade?: boolean }) => {
      const account = await accountFor(flags);
      for (const id of ids) await account.revokeKey(id, { cascade: flags.cascade });
      if (flags.json) printJson(ids);
    });

  jsonCommand(
    key,
    "rotate-signing",
    "sign URLs with a new key, with the admin key; those that the old one signed stay valid",
  ).action(async (flags: AccountFlags) => {
    const created = await (await adminFor(flags)).rotateSigningKey();
    if (flags.json) printJson(created);
    else print(created.id);
  });

  jsonCommand(
    key,
    "reseal",
    "put all that SQL keeps sealed under the first of KILNBOX_SEALING_KEYS, with the admin key",
  ).action(async (flags: AccountFlags) => {
    const count = await (await adminFor(flags)).reseal();
    if (flags.json) printJson({ count });
    else print(`${count} values were under another key. None is now.`);
  });
}
