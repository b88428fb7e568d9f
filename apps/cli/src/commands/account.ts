import { Account, Admin, type Organization } from "@kilnbox/sdk";
import type { Command } from "commander";
import { connection } from "../connection.ts";
import { dataDirOption, jsonOption } from "../flags.ts";

export interface AccountFlags {
  dataDir: string;
  org?: string;
  json?: boolean;
}

export const adminFor = async ({ dataDir }: AccountFlags): Promise<Admin> =>
  new Admin(await connection(dataDir, "adminKey"));

export async function findOrganization(admin: Admin, idOrName: string): Promise<Organization> {
  const all = await admin.organizations();
  const found =
    all.find(({ id }) => id === idOrName) ??
    all.find(({ name }) => name === idOrName) ??
    (await admin.organizations({ deleted: true })).find(({ id }) => id === idOrName);
  if (!found) throw new Error(`There is no organization "${idOrName}". \`kilnbox org ls\` lists them.`);
  return found;
}

export async function accountFor(flags: AccountFlags): Promise<Account> {
  if (flags.org === undefined) return new Account(await connection(flags.dataDir));
  const admin = await adminFor(flags);
  return admin.account((await findOrganization(admin, flags.org)).id);
}

export const jsonCommand = (parent: Command, name: string, description: string): Command =>
  parent.command(name).description(description).addOption(dataDirOption()).addOption(jsonOption());

export const accountCommand = (parent: Command, name: string, description: string): Command =>
  jsonCommand(parent, name, description).option(
    "--org <org>",
    "for this organization, by id or name, with the admin key",
  );
