import { Admin } from "@kilnbox/sdk";
import type { Command } from "commander";
import { connection } from "../connection.ts";
import { dataDirOption, jsonOption, wholeNumber } from "../flags.ts";
import { print, printJson, printTable } from "../terminal.ts";

interface Flags {
  dataDir: string;
  json?: boolean;
}

const adminFor = async ({ dataDir }: Flags): Promise<Admin> => new Admin(await connection(dataDir, "adminKey"));

const subcommand = (parent: Command, name: string, description: string): Command =>
  parent.command(name).description(description).addOption(dataDirOption()).addOption(jsonOption());

export function addAdminCommands(program: Command): void {
  const org = program.command("org").description("manage organizations, with the admin key");
  subcommand(org, "create", "create an organization, and print its id")
    .argument("<name>")
    .option("--max-sandboxes <n>", "how many it may run at once (default: 100)", wholeNumber(0, 1_000_000))
    .action(async (name: string, flags: Flags & { maxSandboxes?: number }) => {
      const created = await (await adminFor(flags)).createOrganization({ name, maxSandboxes: flags.maxSandboxes });
      if (flags.json) printJson(created);
      else print(created.id);
    });
  subcommand(org, "ls", "list organizations").action(async (flags: Flags) => {
    const orgs = await (await adminFor(flags)).organizations();
    if (flags.json) printJson(orgs);
    else
      printTable(orgs, {
        ID: (each) => each.id,
        NAME: (each) => each.name,
        "MAX SANDBOXES": (each) => each.maxSandboxes,
      });
  });

  const key = program.command("key").description("manage API keys, with the admin key");
  subcommand(key, "create", "create a key, and print its secret, which can't be shown again")
    .requiredOption("--org <org>", "its organization's id or name")
    .option("--name <name>", "what it is for")
    .action(async (flags: Flags & { org: string; name?: string }) => {
      const admin = await adminFor(flags);
      const orgs = await admin.organizations();
      const owner = orgs.find(({ id }) => id === flags.org) ?? orgs.find(({ name }) => name === flags.org);
      if (!owner) throw new Error(`There is no organization "${flags.org}". \`kilnbox org ls\` lists them.`);
      const created = await admin.createKey(owner.id, { name: flags.name });
      if (flags.json) printJson(created);
      else print(created.secret);
    });

  subcommand(key, "rotate-signing", "sign URLs with a new key; those that the old one signed stay valid").action(
    async (flags: Flags) => {
      const created = await (await adminFor(flags)).rotateSigningKey();
      if (flags.json) printJson(created);
      else print(created.id);
    },
  );

  const node = program.command("node").description("see the nodes, with the admin key");
  subcommand(node, "ls", "list nodes, their load and their pools").action(async (flags: Flags) => {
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
}
