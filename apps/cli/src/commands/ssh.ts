import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { constants } from "node:os";
import { buffer } from "node:stream/consumers";
import { hasCode } from "@kilnbox/errors";
import { SshKeys } from "@kilnbox/sdk";
import type { Command } from "commander";
import { connection } from "../connection.ts";
import { dataDirOption, instant, jsonOption } from "../flags.ts";
import { SELF } from "../installation.ts";
import { print, printJson, printTable, say, shellQuote } from "../terminal.ts";
import { decodeText } from "../text-file.ts";
import { jsonCommand } from "./account.ts";
import { onSandbox, sandboxFrom, type Where } from "./find.ts";
import { allowFromOption, showUrl, termsFrom, ttlOption, type UrlFlags } from "./url.ts";

const SUFFIX = ".kilnbox";

const keysAt = async ({ dataDir }: Where): Promise<SshKeys> => new SshKeys(await connection(dataDir));

/** OpenSSH's settings for reaching NAME.kilnbox through the API's port, and for knowing the host key without being asked. */
async function sshSettings(where: Where): Promise<[string, string][]> {
  const { hostKey } = await (await keysAt(where)).server();
  const proxy = [...SELF, "ssh-proxy", "--data-dir", where.dataDir].map(shellQuote).join(" ");
  return [
    ["User", "kilnbox"],
    ["ProxyCommand", `${proxy.replaceAll("%", "%%")} '%n'`],
    ["HostKeyAlias", "kilnbox"],
    ["KnownHostsCommand", `/bin/echo kilnbox ${hostKey}`],
    ["UserKnownHostsFile", "/dev/null"],
    ["StrictHostKeyChecking", "yes"],
  ];
}

async function runSsh(sandbox: string, words: string[], flags: Where): Promise<void> {
  const [{ id }, settings] = await Promise.all([sandboxFrom(sandbox, flags), sshSettings(flags)]);
  // OpenSSH keeps the first user that it is given, and reads flags after the host too.
  const own = settings.filter(([name]) => name !== "User" || words[0] !== "-l").map((pair) => `-o${pair.join("=")}`);
  const ssh = spawn("ssh", [...own, id + SUFFIX, ...words], { stdio: "inherit" });
  for (const name of ["SIGHUP", "SIGINT", "SIGTERM"] as const) process.on(name, () => ssh.kill(name));
  const [code, signal] = await once(ssh, "exit").catch((error: unknown) => {
    throw hasCode(error, "ENOENT") ? new Error("There is no `ssh` program here. Install OpenSSH's client.") : error;
  });
  process.exitCode = code ?? 128 + constants.signals[signal as NodeJS.Signals];
}

function addKeyCommands(group: Command): void {
  jsonCommand(group, "add", "register a public key, and print its id")
    .argument("<file>", "a .pub file, or - for stdin")
    .option("--name <name>", "what to list it as")
    .option("--expires <time>", "when, or in how long", instant(1))
    .addOption(allowFromOption())
    .action(async (file: string, flags: UrlFlags & { name?: string; expires?: string }) => {
      const text = decodeText(await (file === "-" ? buffer(process.stdin) : readFile(file)));
      if (text.includes("PRIVATE KEY"))
        throw new Error("That is a private key, so it wasn't sent. Give the public one, whose file ends in .pub.");
      const [keys, { name, allowFrom, expires: expiresAt }] = [await keysAt(flags), flags];
      const key = await keys.add(text, { name, allowFrom, expiresAt });
      if (flags.json) return printJson(key);
      print(key.id);
      const { host, port } = await keys.server();
      say(
        host ? `Connect with: ssh -p ${port} SANDBOX@${host}` : "This cluster has no SSH port yet. Use `kilnbox ssh`.",
      );
    });

  jsonCommand(group, "ls", "list SSH keys").action(async (flags: UrlFlags) => {
    const keys = await (await keysAt(flags)).list();
    if (flags.json) return printJson(keys);
    printTable(keys, {
      ID: (key) => key.id,
      NAME: (key) => key.name,
      FINGERPRINT: (key) => key.fingerprint,
      "ALLOWED FROM": (key) => key.allowFrom?.join(","),
      EXPIRES: (key) => key.expiresAt,
    });
  });

  group
    .command("rm")
    .description("delete SSH keys, and cut their connections")
    .argument("<ids...>")
    .addOption(dataDirOption())
    .action(async (ids: string[], flags: Where) => {
      const keys = await keysAt(flags);
      for (const id of ids) await keys.delete(id);
    });
}

export function addSshCommands(program: Command): void {
  onSandbox(program, "ssh", "run OpenSSH's `ssh` to a sandbox, through the API's port")
    .argument("[arguments...]", "flags for ssh, and then a command")
    .passThroughOptions()
    .action(runSsh);

  program
    .command("ssh-config")
    .description(`print the lines for ~/.ssh/config that make \`ssh NAME${SUFFIX}\` work`)
    .addOption(dataDirOption())
    .action(async (flags: Where) =>
      print([`Host *${SUFFIX}`, ...(await sshSettings(flags)).map((pair) => `  ${pair.join(" ")}`)].join("\n")),
    );

  onSandbox(program, "ssh-proxy", "carry SSH on stdin and stdout", { hidden: true }).action(
    async (host: string, flags: Where) => {
      const box = await sandboxFrom(host.endsWith(SUFFIX) ? host.slice(0, -SUFFIX.length) : host, flags);
      await (await import("../tunnel.ts")).carryStdio(box.sshSocket());
    },
  );

  onSandbox(program, "ssh-token", "print an `ssh` command that needs no key, and opens this sandbox alone")
    .addOption(ttlOption())
    .addOption(allowFromOption())
    .addOption(jsonOption())
    .action(async (sandbox: string, flags: UrlFlags) => {
      const access = await (await sandboxFrom(sandbox, flags)).ssh(termsFrom(flags));
      showUrl(access, flags, access.command);
    });

  addKeyCommands(program.command("ssh-key").description("let public keys into the organization's sandboxes"));
}
