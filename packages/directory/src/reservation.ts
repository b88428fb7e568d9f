import type { Isolation, MicrovmNeed, Quota, RuntimeName, SandboxSpec } from "@kilnbox/model";

/** By share. */
export type Quotas = Record<string, Quota>;

/** What a copy, or something that moves, starts from. */
export interface Source {
  id: string;
  /** Where it is now. */
  nodeId: string;
  /** It isn't in the store, so no other node will do. */
  pinned: boolean;
  /** How much fuller than another that node may be, as a part of the whole, and still be chosen. */
  affinity: number;
  /** What its memory needs. */
  machine?: string;
}

export interface Placement {
  nodeId: string;
  address: string;
  tier: Isolation;
  runtime: RuntimeName;
}

export interface ReserveRequest {
  /** Rules out the runtimes that give a kernel of its own with no microVM. */
  microvmNeed?: MicrovmNeed;
  specs: [SandboxSpec, ...SandboxSpec[]];
  source?: Source;
  /** Join the sandbox that has the name, rather than be refused. */
  joinName?: boolean;
  /** The one spec is of a sandbox that has failed, and the source is its kept disk. */
  recovery?: boolean;
  quotas: Quotas;
  /** Nodes that have already refused. */
  excluded: string[];
  repeat: { key: string; fingerprint: string } | undefined;
}

export type Reservation = { outcome: "reserved"; placements: Placement[] } | { outcome: "joined"; ids: string[] };
