import type { KeyInfo, Organization } from "./account-types.ts";
import type { Answer, Open, Opened, Query, Schema } from "./wire.ts";

export type { Open };

export type Isolation = Schema<"Sandbox">["isolation"];
export type SandboxState = Open<Schema<"Sandbox">["state"]>;

/** What runs a sandbox. */
export type RuntimeName = Open<Schema<"Sandbox">["runtime"]>;

/** What a sandbox really got. */
export type Authority = Opened<Schema<"Authority">, "isolation" | "acceleration" | "network" | "credentials">;

/** A timer that is null is off. */
export interface Lifecycle extends Opened<Schema<"Sandbox">["lifecycle"], "onTimeout"> {
  /** Whether a call into a paused sandbox wakes it. */
  autoResume: boolean;
}

/** Hosts, `*.domains`, IPv4 addresses and ranges, each with an optional `:port`. Null is open, and an empty list is closed. */
export type Egress = Schema<"Egress">;

export interface Refusal extends Schema<"Refusal"> {
  protocol: Open<"dns" | "tls" | "http" | "tcp" | "udp" | "icmp">;
  reason: Open<
    | "name_not_allowed"
    | "address_not_allowed"
    | "port_not_allowed"
    | "private_address"
    | "name_missing"
    | "bad_certificate"
  >;
}

export type Resources = Pick<Schema<"Sandbox">, "cpu" | "memoryMb" | "diskGb">;

/** What is left out stays as it is. Null removes the name, a label or a variable, or switches a timer off. */
export interface SandboxChanges extends Omit<Schema<"PatchSandbox">, "lifecycle"> {
  lifecycle?: Partial<Lifecycle>;
}

type Child = NonNullable<Schema<"Fork">["children"]>[number];

/** What is left out is the parent's. */
export interface ChildSettings
  extends Pick<SandboxChanges, "metadata" | "lifecycle">,
    Omit<Child, "metadata" | "lifecycle" | keyof Resources | "image"> {}

export interface SandboxSettings
  extends ChildSettings,
    Omit<Opened<Schema<"CreateSandbox">, "runtime">, keyof ChildSettings> {
  /** A snapshot's id or name. Settings that are left out are then those of its sandbox. */
  fromSnapshot?: string;
  /** A sandbox with a volume is a microVM, even if it asks for `shared`. */
  volumes?: Schema<"CreateSandbox">["volumes"];
}

export type SandboxFilter = Opened<Omit<Query<"listSandboxes">, "limit" | "cursor">, "state">;

export interface SandboxInfo
  extends Omit<Opened<Schema<"Sandbox">, "state" | "start" | "runtime">, "lifecycle" | "authority" | "failure"> {
  lifecycle: Lifecycle;
  /** Only if it has failed. */
  failure?: Opened<Schema<"Failure">, "kind">;
  authority: Authority;
  /** This and `idleAt` come only from `connect` and `refresh`. */
  keptAwakeBy?: (Schema<"SandboxDetail">["keptAwakeBy"][number] & {
    kind: Open<"call" | "command" | "watch" | "keepAwake">;
  })[];
  idleAt?: Schema<"SandboxDetail">["idleAt"];
}

export interface SnapshotInfo extends Opened<Schema<"Snapshot">, "kind" | "runtime"> {
  /** False if it has the disk alone, as a container's does. */
  memory: boolean;
}

export type Exit = NonNullable<Schema<"Process">["exit"]>;
export type ProcessInfo = Schema<"Process">;
export type SignedUrl = Schema<"SignedUrl">;

export interface ClusterInfo extends Omit<Answer<"getInfo">, "authority"> {
  organization: Organization;
  key: Pick<KeyInfo, "id" | "scopes">;
  authority: Record<Isolation, Authority> | null;
}

/** What a node reports for the use of the cluster's own services. */
type ForServices = "machine" | "cached" | "templateBlobs";

export interface NodeInfo extends Omit<Opened<Schema<"Node">, "state">, ForServices | "acceleration" | "runtimes"> {
  acceleration: Authority["acceleration"];
  /** From 0 to 1. */
  memoryPressure: number;
  runtimes?: Opened<NonNullable<Schema<"Node">["runtimes"]>[number], "name" | "acceleration">[];
}

/** What is used is null unless the sandbox is running. */
export type Metrics = Schema<"Metrics">;

export type MetricsSample = Schema<"MetricsSample">;

/** What is left out is the default for a sandbox. */
export type PoolShape = Partial<Pick<Schema<"Pool">, keyof Resources | "image" | "isolation">>;

export interface PoolInfo extends Schema<"Pool"> {
  /** For each node. */
  min: number;
  /** Over all nodes. */
  target: number;
}

export type SandboxMetrics = Schema<"SandboxMetrics">;

export type SshAccess = Schema<"SshAccess">;

export type TcpAddress = Schema<"TcpAddress">;

/** Of anything that is signed, and can be revoked by its id. */
export interface UrlTerms {
  /** An hour unless given. */
  ttlMs?: number;
  /** The client addresses and ranges that may use it, such as "203.0.113.0/24". */
  allowFrom?: string[];
}
