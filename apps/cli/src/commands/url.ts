import type { SignedUrl } from "@kilnbox/sdk";
import { type Command, Option } from "commander";
import { durationMs, jsonOption, portNumber } from "../flags.ts";
import { print, printJson, say } from "../terminal.ts";
import { onSandbox, sandboxFrom, type Where } from "./find.ts";

export const ttlOption = (): Option =>
  new Option("--ttl <duration>", "how long it lasts (default: 1h)").argParser(durationMs);

export function showUrl(signed: SignedUrl, { json }: { json?: boolean }): void {
  if (json) printJson(signed);
  else {
    print(signed.url);
    say(`Its id is ${signed.id}, and it expires at ${signed.expiresAt}.`);
  }
}

export function addUrlCommands(program: Command): void {
  const group = program.command("url").description("sign and revoke a sandbox's URLs");
  onSandbox(group, "control", "print a URL whose holder can work in this sandbox, and do nothing else")
    .addOption(ttlOption())
    .addOption(jsonOption())
    .action(async (sandbox: string, flags: Where & { ttl?: number; json?: boolean }) => {
      showUrl(await (await sandboxFrom(sandbox, flags)).createControlUrl({ ttlMs: flags.ttl }), flags);
    });
  onSandbox(group, "preview", "print a signed URL for one of its ports", { isDefault: true })
    .argument("<port>", "the port in the sandbox", portNumber)
    .addOption(ttlOption())
    .option("--no-wake", "its traffic neither wakes the sandbox nor keeps it awake")
    .option("--host-header <host>", "the Host that the app sees")
    .addOption(jsonOption())
    .action(
      async (
        sandbox: string,
        port: number,
        flags: Where & { ttl?: number; wake: boolean; hostHeader?: string; json?: boolean },
      ) => {
        const { ttl: ttlMs, wake, hostHeader } = flags;
        showUrl(await (await sandboxFrom(sandbox, flags)).previewUrl(port, { ttlMs, wake, hostHeader }), flags);
      },
    );
  onSandbox(group, "public", "open a port's preview to anyone, and print its URL")
    .argument("<port>", "the port in the sandbox", portNumber)
    .action(async (sandbox: string, port: number, flags: Where) =>
      print((await (await sandboxFrom(sandbox, flags)).setPublic(port, true)).url),
    );
  onSandbox(group, "private", "have a port's preview demand a token again")
    .argument("<port>", "the port in the sandbox", portNumber)
    .action(
      async (sandbox: string, port: number, flags: Where) =>
        void (await (await sandboxFrom(sandbox, flags)).setPublic(port, false)),
    );
  onSandbox(group, "revoke", "revoke a signed URL")
    .argument("<id>", "the URL's id; `first` for the one that came with the sandbox, `e2b` for its E2B tokens")
    .action(async (sandbox: string, id: string, flags: Where) => (await sandboxFrom(sandbox, flags)).revokeUrl(id));
}
