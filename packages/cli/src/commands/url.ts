import type { Command } from "commander";
import { durationMs, jsonOption } from "../flags.ts";
import { print, printJson, say } from "../terminal.ts";
import { onSandbox, sandboxFrom, type Where } from "./find.ts";

export function addUrlCommands(program: Command): void {
  const group = program.command("url").description("sign and revoke a sandbox's URLs");
  onSandbox(group, "control", "print a URL whose holder can work in this sandbox, and do nothing else")
    .option("--ttl <duration>", "how long it lasts (default: 1h)", durationMs)
    .addOption(jsonOption())
    .action(async (sandbox: string, flags: Where & { ttl?: number; json?: boolean }) => {
      const signed = await (await sandboxFrom(sandbox, flags)).createControlUrl({ ttlMs: flags.ttl });
      if (flags.json) return printJson(signed);
      print(signed.url);
      say(`Its id is ${signed.id}, and it expires at ${signed.expiresAt}.`);
    });
  onSandbox(group, "revoke", "revoke a signed URL")
    .argument("<id>", "the URL's id; `first` for the one that came with the sandbox")
    .action(async (sandbox: string, id: string, flags: Where) => (await sandboxFrom(sandbox, flags)).revokeUrl(id));
}
