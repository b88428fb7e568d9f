import {
  Acceleration,
  type EndedStatus,
  Isolation,
  LIMITS,
  type RunningStatus,
  SandboxSpec,
  SandboxStatus,
  Start,
  shapeKey,
} from "@kilnbox/model";
import type { Redis } from "ioredis";
import { z } from "zod";
import { keys } from "./keys.ts";
import { refusal } from "./refusals.ts";
import type { RunScript } from "./scripts.ts";

export interface Entry {
  spec: SandboxSpec;
  status: SandboxStatus;
  acceleration: Acceleration;
  /** Still known after it has ended, if it ever ran. */
  start: Start | undefined;
  node: { id: string; address: string | undefined; silent: boolean };
}

export interface Demands {
  region?: string;
  labels?: Record<string, string>;
  requireKvm?: boolean;
}

export interface ReserveRequest {
  spec: SandboxSpec;
  demands: Demands;
  maxSandboxes: number | undefined;
  /** Nodes that have already refused. */
  excluded: string[];
  repeat: { key: string; fingerprint: string } | undefined;
}

export type Reservation =
  { outcome: "reserved"; nodeId: string; address: string; isolation: Isolation } | { outcome: "joined"; id: string };

export interface EndOptions {
  ifNode?: string;
  ifState?: SandboxStatus["state"];
  /** Its node may still be running it, and must not bring it back however long it stays away. */
  orphaned?: boolean;
  /** The status is a guess, which the next one replaces. */
  presumed?: boolean;
}

const Text = z.string();
const Rows = z.array(
  z.tuple([
    Text,
    Isolation,
    Text,
    Text,
    Start.nullable(),
    Acceleration,
    Text.nullable(),
    Text.nullable(),
    Text.nullable(),
  ]),
);
const Answer = z.array(Text);
const BATCH_SIZE = 200;

export class SandboxDirectory {
  readonly #redis: Redis;
  readonly #run: RunScript;

  constructor(redis: Redis, run: RunScript) {
    this.#redis = redis;
    this.#run = run;
  }

  async reserve(request: ReserveRequest): Promise<Reservation> {
    const { spec, demands, maxSandboxes, excluded, repeat } = request;
    const answer = await this.#run("reserve", {
      spec: JSON.stringify(spec),
      shapeKey: shapeKey(spec.shape),
      demands,
      maxSandboxes,
      excluded,
      repeatKey: repeat?.key,
      fingerprint: repeat?.fingerprint,
      retentionMs: LIMITS.retentionMs,
    });
    const [outcome = "", id = "", address = "", isolation] = Answer.parse(answer);
    if (outcome === "reserved") return { outcome, nodeId: id, address, isolation: Isolation.parse(isolation) };
    if (outcome === "joined") return { outcome, id };
    throw refusal(outcome, request, id);
  }

  /** False means that the sandbox has ended or is elsewhere, so this node's copy must go. */
  async confirm(nodeId: string, spec: SandboxSpec, { start, acceleration }: RunningStatus): Promise<boolean> {
    return (await this.#run("confirm", { nodeId, spec: JSON.stringify(spec), start, acceleration })) === 1;
  }

  async end(id: string, status: EndedStatus, options: EndOptions = {}): Promise<boolean> {
    return (await this.#run("end", { id, ...status, ...options, retentionMs: LIMITS.retentionMs })) === 1;
  }

  /** Another organization's sandbox is not told apart from one that doesn't exist. */
  async get(orgId: string, id: string): Promise<Entry | undefined> {
    return (await this.#read([id])).find((entry) => entry.spec.orgId === orgId);
  }

  /** Newest first, starting below the cursor. */
  async *scan(
    orgId: string,
    which: "live" | "ended",
    cursor?: string,
  ): AsyncGenerator<{ entry: Entry; cursor: string }> {
    for (let below = cursor; ; ) {
      const from = below === undefined ? "+" : `(${below}`;
      const positions = await this.#redis.zrevrangebylex(keys.index(orgId, which), from, "-", "LIMIT", 0, BATCH_SIZE);
      const byId = new Map(positions.map((position) => [position.slice(position.indexOf(":") + 1), position]));
      for (const entry of await this.#read([...byId.keys()])) yield { entry, cursor: byId.get(entry.spec.id) ?? "" };
      if (positions.length < BATCH_SIZE) return;
      below = positions.at(-1);
    }
  }

  async onNode(nodeId: string): Promise<Entry[]> {
    return this.#read(await this.#redis.smembers(keys.nodeSandboxes(nodeId)));
  }

  orphansOn(nodeId: string): Promise<string[]> {
    return this.#redis.smembers(keys.nodeOrphans(nodeId));
  }

  async forgetOrphans(nodeId: string, ids: string[]): Promise<void> {
    if (ids.length > 0) await this.#redis.srem(keys.nodeOrphans(nodeId), ids);
  }

  async #read(ids: string[]): Promise<Entry[]> {
    const rows = Rows.parse(await this.#run("read", { ids }));
    return rows.map(([text, isolation, nodeId, state, start, acceleration, reason, address, silent]) => {
      const spec = SandboxSpec.parse(JSON.parse(text));
      return {
        spec: { ...spec, shape: { ...spec.shape, isolation } },
        status: SandboxStatus.parse({ state, start, acceleration, reason }),
        acceleration,
        start: start ?? undefined,
        node: { id: nodeId, address: address ?? undefined, silent: silent === "1" },
      };
    });
  }
}
