/** A later server may add values, so code that switches on one of these needs a fallback. */
type Open<Known extends string> = Known | (string & {});

export type Isolation = "shared" | "dedicated" | "hardened";
export type SandboxState = Open<"starting" | "running" | "unreachable" | "killed" | "failed">;

/** What a sandbox really got. */
export interface Authority {
  isolation: Open<"microvm" | "container">;
  acceleration: Open<"kvm" | "emulated" | "native">;
  network: Open<"none" | "restricted" | "unrestricted">;
  credentials: Open<"none" | "provisioned">;
}

export interface Lifecycle {
  idleTimeoutMs: number | null;
  onTimeout: Open<"kill">;
  maxLifetimeMs: number | null;
}

export interface Resources {
  cpu: number;
  memoryMb: number;
  diskGb: number;
}

export interface SandboxSettings extends Partial<Resources> {
  name?: string;
  image?: string;
  isolation?: Isolation;
  env?: Record<string, string>;
  metadata?: Record<string, string>;
  lifecycle?: Partial<Lifecycle>;
  placement?: { region?: string; labels?: Record<string, string>; requireKvm?: boolean };
}

export interface SandboxFilter {
  state?: SandboxState;
  name?: string;
  metadata?: Record<string, string>;
}

export interface SandboxInfo extends Resources {
  id: string;
  name: string | null;
  state: SandboxState;
  reason?: string;
  image: string;
  isolation: Isolation;
  metadata: Record<string, string>;
  egress: { allow: string[] | null };
  lifecycle: Lifecycle;
  authority: Authority;
  start: Open<"pool" | "snapshot" | "boot"> | null;
  node: string;
  parentId: string | null;
  snapshotId: string | null;
  createdAt: string;
}

export interface Exit {
  /** 124 on a timeout, and 128 plus the signal's number when killed. */
  exitCode: number;
  signal: string | null;
  timedOut: boolean;
  oomKilled: boolean;
  durationMs: number;
}

export interface ProcessInfo {
  id: string;
  pid: number;
  command: string;
  startedAt: string;
  outputBytes: number;
  pty: boolean;
  exit: Exit | null;
}

export interface SignedUrl {
  id: string;
  url: string;
  expiresAt: string;
}

export interface Organization {
  id: string;
  name: string;
  maxSandboxes: number | null;
  createdAt: string;
}

export interface ClusterInfo {
  version: string;
  organization: Omit<Organization, "createdAt">;
  limits: Record<string, number>;
  defaults: Record<string, string | number>;
  authority: Record<Isolation, Authority> | null;
}

export interface NewKey {
  id: string;
  orgId: string;
  name: string;
  createdAt: string;
  secret: string;
}

export interface NodeInfo {
  id: string;
  state: Open<"ready" | "silent">;
  address: string;
  orgId?: string;
  acceleration: Authority["acceleration"];
  region?: string;
  labels: Record<string, string>;
  capacity: Resources;
  reserved: Resources;
  images: string[];
  pools: {
    shape: Resources & { image: string; isolation: Isolation };
    target: number;
    ready: number;
    error?: string;
  }[];
}
