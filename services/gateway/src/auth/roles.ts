import type { Role } from "@kilnbox/database";
import type { Scope } from "@kilnbox/model";

/** Null is every scope. */
export const SCOPES_OF: Record<Role, Scope[] | null> = {
  viewer: ["sandboxes:read", "usage:read"],
  developer: ["sandboxes:write", "secrets:write", "usage:read"],
  admin: null,
};

/** What the members of one group at the identity provider get. `org` is an id or a name. */
export type GroupRule = { group: string } & ({ role: "operator" } | { role: Role; org: string });
