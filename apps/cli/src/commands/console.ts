import type { Command } from "commander";
import { openInBrowser } from "../open-in-browser.ts";
import { print, printJson } from "../terminal.ts";
import { type AccountFlags, accountFor, adminFor, jsonCommand } from "./account.ts";

export function addConsoleCommand(program: Command): void {
  jsonCommand(program, "console", "print a link that signs in to the web console once, and from a terminal open it too")
    .option("--no-admin", "sign in with the API key, even if the admin key is at hand")
    .action(async (flags: AccountFlags & { admin: boolean }) => {
      const { KILNBOX_URL, KILNBOX_ADMIN_KEY } = process.env;
      const asAdmin = flags.admin && (KILNBOX_ADMIN_KEY || !KILNBOX_URL);
      const link = await (await (asAdmin ? adminFor : accountFor)(flags)).consoleLink();
      if (flags.json) return printJson(link);
      print(link.url);
      if (process.stdout.isTTY) openInBrowser(link.url);
    });
}
