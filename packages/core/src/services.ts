import type { SecretStore } from "@kilnbox/database";
import type { Fleet } from "@kilnbox/fleet";
import type { ObjectStore } from "@kilnbox/object-store";
import type { Accounts } from "./accounts.ts";
import type { BufferLimits } from "./buffer-limits.ts";
import type { CreateQueues } from "./create-queues.ts";
import type { RecentEntries } from "./recent.ts";

/** The names and types of what use cases can depend on. Each use case picks the few that it needs. */
export interface Services extends Fleet {
  settings: { secretKey: string };
  accounts: Accounts;
  recent: RecentEntries;
  createQueues: CreateQueues;
  origins: { previewDomain: string };
  secrets: SecretStore;
  store: ObjectStore;
  buffers: BufferLimits;
}
