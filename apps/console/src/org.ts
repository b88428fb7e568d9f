import { Account, Admin, type ConnectionOptions, type Scope } from "@kilnbox/sdk";
import { createContext, use } from "react";
import { connectionFor, type Membership } from "./session.ts";

/** The organization that the page is about, as the person who is signed in may use it. */
export interface Org extends Membership {
  connection: ConnectionOptions;
  account: Account;
  can(scope: Scope): boolean;
  /** Of one of its pages. */
  path(page: string): string;
}

export function orgOf(membership: Membership): Org {
  const { id, scopes } = membership;
  const connection = connectionFor(id);
  return {
    ...membership,
    connection,
    account: new Account(connection),
    can: (scope) => scopes?.includes(scope) ?? true,
    path: (page) => `/o/${id}/${page}`,
  };
}

export const OrgContext = createContext<Org | undefined>(undefined);

export function useOrg(): Org {
  const org = use(OrgContext);
  if (org) return org;
  throw new Error("This page is outside an organization");
}

export const admin = (): Admin => new Admin(connectionFor());
