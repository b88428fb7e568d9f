const KIB = 1024;
const MIB = 1024 * KIB;
export const HOUR_MS = 3_600_000;
export const DAY_MS = 24 * HOUR_MS;

export const VERSION = "0.1.0";

/** Published by `GET /v1/info`, and explained in docs/api.md. */
export const LIMITS = {
  minCpu: 0.1,
  maxCpu: 32,
  minMemoryMb: 256,
  maxMemoryMb: 65_536,
  maxDiskGb: 512,
  maxTasks: 2048,
  maxTasksPerCommand: 1024,
  maxMetadataEntries: 32,
  maxMetadataValueBytes: KIB,
  maxEnvEntries: 256,
  maxEnvBytes: 128 * KIB,
  maxArgs: 4096,
  maxArgvBytes: MIB,
  /** Linux refuses one argument of 128 KiB or more. */
  maxCommandBytes: 128 * KIB - 1,
  maxPathBytes: 4095,
  maxStdinBytes: MIB,
  maxJsonBodyBytes: 4 * MIB,
  maxExecTimeoutMs: 24 * HOUR_MS,
  maxTimerMs: 365 * 24 * HOUR_MS,
  maxCodeBytes: MIB,
  maxListDepth: 128,
  maxUrlTtlMs: 30 * 24 * HOUR_MS,
  maxPageSize: 1000,
  maxForkChildren: 100,
  maxSnapshots: 1000,
  maxSnapshotPoolSize: 100,
  minCheckpointIntervalMs: 5000,
  maxCheckpoints: 2,
  maxWaitingCalls: 1024,
  maxInboundConnections: 256,
  maxPublicPorts: 64,
  maxEgressRules: 256,
  maxRefusals: 256,
  maxSecrets: 1000,
  maxSandboxSecrets: 32,
  maxSecretHosts: 32,
  maxSecretBytes: 8 * KIB,
  maxPools: 100,
  maxKeys: 1000,
  maxLabelLimits: 10_000,
  maxPlans: 1000,
  maxUsageGroups: 10_000,
  maxWebhooks: 16,
  maxEventStreams: 100,
  eventRetentionMs: 30 * DAY_MS,
  auditRetentionMs: 400 * DAY_MS,
  /** How long an ended sandbox can still be read, and a create's Idempotency-Key is remembered. */
  retentionMs: HOUR_MS,
} as const;

export const DEFAULTS = {
  image: "base",
  isolation: "dedicated",
  cpu: 1,
  memoryMb: 2048,
  diskGb: 20,
  idleTimeoutMs: 300_000,
  execTimeoutMs: 600_000,
  urlTtlMs: HOUR_MS,
} as const;
