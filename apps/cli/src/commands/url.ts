import type { SignedUrl, UrlTerms } from "@kilnbox/sdk";
import { type Command, Option } from "commander";
import { commaSeparated, durationMs, ipRange, jsonOption, portNumber } from "../flags.ts";
import { print, printJson, say } from "../terminal.ts";
import { onSandbox, sandboxFrom, type Where } from "./find.ts";

export const ttlOption = (): Option =>
  new Option("--ttl <duration>", "how long it lasts (default: 1h)").argParser(durationMs);

export const allowFromOption = (): Option =>
  new Option("--allow-from <cidr>", "only clients at this address or in this range may use it").argParser(
    commaSeparated(ipRange),
  );

export interface UrlFlags extends Where {
  ttl?: number;
  allowFrom?: string[];
  json?: boolean;
}

export const termsFrom = ({ ttl, allowFrom }: UrlFlags): UrlTerms => ({ ttlMs: ttl, allowFrom });

/** `text` is what to use it by. */
export function showUrl(signed: Omit<SignedUrl, "url">, { json }: UrlFlags, text: string): void {
  if (json) printJson(signed);
  else {
    print(text);
    say(`Its id is ${signed.id}, and it expires at ${signed.expiresAt}.`);
  }
}

export function addUrlCommands(program: Command): void {
  const group = program.command("url").description("sign and revoke a sandbox's URLs");
  onSandbox(group, "control", "print a URL whose holder can work in this sandbox, and do nothing else")
    .addOption(ttlOption())
    .addOption(allowFromOption())
    .addOption(jsonOption())
    .action(async (sandbox: string, flags: UrlFlags) => {
      const signed = await (await sandboxFrom(sandbox, flags)).createControlUrl(termsFrom(flags));
      showUrl(signed, flags, signed.url);
    });
  onSandbox(group, "preview", "print a signed URL for one of its ports", { isDefault: true })
    .argument("<port>", "the port in the sandbox", portNumber)
    .addOption(ttlOption())
    .addOption(allowFromOption())
    .option("--no-wake", "its traffic neither wakes the sandbox nor keeps it awake")
    .option("--host-header <host>", "the Host that the app sees")
    .addOption(jsonOption())
    .action(async (sandbox: string, port: number, flags: UrlFlags & { wake: boolean; hostHeader?: string }) => {
      const { wake, hostHeader } = flags;
      const signed = await (await sandboxFrom(sandbox, flags)).previewUrl(port, {
        ...termsFrom(flags),
        wake,
        hostHeader,
      });
      showUrl(signed, flags, signed.url);
    });
  onSandbox(group, "tcp", "give one of its ports a public address for raw TCP, and print that")
    .argument("<port>", "the port in the sandbox", portNumber)
    .addOption(ttlOption())
    .addOption(allowFromOption())
    .addOption(jsonOption())
    .action(async (sandbox: string, target: number, flags: UrlFlags) => {
      const address = await (await sandboxFrom(sandbox, flags)).tcpAddress(target, termsFrom(flags));
      showUrl(address, flags, `${address.host.includes(":") ? `[${address.host}]` : address.host}:${address.port}`);
    });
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
  onSandbox(group, "revoke", "revoke a signed URL, an SSH token or a TCP address")
    .argument("<id>", "the URL's id; `first` for the one that came with the sandbox, `e2b` for its E2B tokens")
    .action(async (sandbox: string, id: string, flags: Where) => (await sandboxFrom(sandbox, flags)).revokeUrl(id));
}
