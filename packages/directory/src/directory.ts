import { createHash } from "node:crypto";
import { ServiceError } from "@kilnbox/errors";
import { inSpan, type Logger } from "@kilnbox/telemetry";
import { Redis } from "ioredis";
import { NodeDirectory } from "./nodes.ts";
import { QuotaDirectory } from "./quotas.ts";
import { SandboxDirectory } from "./sandboxes.ts";
import { type RunScript, SCRIPTS } from "./scripts/index.ts";
import { SnapshotDirectory } from "./snapshots.ts";

const COMMAND_TIMEOUT_MS = 10_000;

/** Which nodes there are and where each sandbox and snapshot is. All of it can be rebuilt from the nodes' journals. */
export class Directory {
  readonly nodes: NodeDirectory;
  readonly sandboxes: SandboxDirectory;
  readonly snapshots: SnapshotDirectory;
  readonly quotas: QuotaDirectory;
  readonly #redis: Redis;

  constructor(url: string, log: Logger) {
    const redis = new Redis(url, {
      commandTimeout: COMMAND_TIMEOUT_MS,
      maxRetriesPerRequest: 10,
      retryStrategy: (attempt) => Math.min(50 * attempt, 500),
      // A script whose answer was lost may have run, and reserving twice would charge a node twice.
      autoResendUnfulfilledCommands: false,
    });
    redis.on("error", (error: Error) => log.warn({ reason: error.message }, "redis is unreachable"));
    this.#redis = redis;
    this.nodes = new NodeDirectory(redis);
    const run = scriptRunner(redis);
    this.sandboxes = new SandboxDirectory(redis, run);
    this.snapshots = new SnapshotDirectory(redis, run);
    this.quotas = new QuotaDirectory(run);
  }

  get connected(): boolean {
    return this.#redis.status === "ready";
  }

  close(): void {
    this.#redis.disconnect();
  }
}

function scriptRunner(redis: Redis): RunScript {
  const digests = new Map(
    Object.entries(SCRIPTS).map(([name, lua]) => [name, createHash("sha1").update(lua).digest("hex")]),
  );
  const run: RunScript = async (name, args) => {
    const text = JSON.stringify(args);
    try {
      return await redis.evalsha(digests.get(name) ?? "", 0, text);
    } catch (cause) {
      if (!(cause instanceof Error) || cause.name !== "ReplyError") {
        throw new ServiceError("unavailable", "The sandbox directory can't be reached. Retry shortly.", { cause });
      }
      if (!cause.message.startsWith("NOSCRIPT")) throw cause;
      return redis.eval(SCRIPTS[name], 0, text);
    }
  };
  return (name, args, trace) => inSpan(`redis ${name}`, trace, () => run(name, args), "client");
}
