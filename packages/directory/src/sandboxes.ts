import {
  Acceleration,
  type EndedStatus,
  firstEpochOf,
  Isolation,
  isResident,
  LIMITS,
  RuntimeName,
  runtimeOf,
  type SandboxReport,
  SandboxSpec,
  SandboxStatus,
  Start,
  shapeKey,
} from "@kilnbox/model";
import type { Trace } from "@kilnbox/telemetry";
import { z } from "zod";
import { keys } from "./keys.ts";
import { rebuilding, refusal } from "./refusals.ts";
import type { Placement, Reservation, ReserveRequest, Source } from "./reservation.ts";
import { scanIndex } from "./scan.ts";
import type { Shard, Shards } from "./shards.ts";

export interface Entry {
  spec: SandboxSpec;
  status: SandboxStatus;
  acceleration: Acceleration;
  /** Still known after it has ended, if it ever ran. */
  start: Start | undefined;
  node: { id: string; address: string | undefined; unreachable: boolean };
}

const placementsIn = (words: string[]): Placement[] =>
  Array.from({ length: (words.length - 1) / 4 }, (_, index) => {
    const [nodeId = "", address = "", tier, runtime] = words.slice(1 + 4 * index);
    return { nodeId, address, tier: Isolation.parse(tier), runtime: RuntimeName.parse(runtime) };
  });

type SandboxRef = Pick<SandboxSpec, "id" | "orgId">;

export interface EndOptions {
  ifNode?: string;
  ifState?: SandboxStatus["state"];
  /** Its spec's number. What is known of an earlier failure must not end a sandbox that has been recovered since. */
  ifRecoveries?: number;
  /** With `ifNode`, for a failed sandbox whose record Redis has lost. */
  addIfLost?: { spec: string; acceleration: Acceleration };
  /** Its node may still be running it, and must not bring it back however long it stays away. */
  orphaned?: boolean;
  /** The status is a guess, which the next one replaces. */
  presumed?: boolean;
  trace?: Trace;
}

/** Until the gateway first says that it is still at work. */
const LAUNCHING_MS = 20_000;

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
    RuntimeName.nullable(),
    Text.nullable(),
    Text.nullable(),
    Text.nullable(),
  ]),
);
const Answer = z.array(Text);

export class SandboxDirectory {
  readonly #shards: Shards;

  constructor(shards: Shards) {
    this.#shards = shards;
  }

  async reserve(request: ReserveRequest, trace?: Trace): Promise<Reservation> {
    const { specs, repeat, recovery, ...rest } = request;
    const answer = await this.#shards.of(specs[0].orgId).run(
      "reserve",
      {
        ...rest,
        specs: specs.map((spec) => JSON.stringify(spec)),
        shapeKey: shapeKey(specs[0].shape),
        recovery: recovery && { epoch: firstEpochOf(specs[0]), launchingMs: LAUNCHING_MS },
        repeatKey: repeat?.key,
        fingerprint: repeat?.fingerprint,
        retentionMs: LIMITS.retentionMs,
      },
      trace,
    );
    const words = Answer.parse(answer);
    const [outcome, ids = ""] = words;
    if (outcome === "reserved") return { outcome, placements: placementsIn(words) };
    if (outcome === "joined") return { outcome, ids: ids.split(",") };
    throw refusal(words, request);
  }

  /** Where something that exists should be. `needsNoRoom` is for a snapshot, or a sandbox that stays paused. */
  async choose(
    spec: SandboxSpec,
    options: { source: Source; excluded: string[]; needsNoRoom: boolean },
    trace?: Trace,
  ): Promise<Placement> {
    const request = { spec: { ...spec, runtime: runtimeOf(spec) }, ...options, shapeKey: shapeKey(spec.shape) };
    const words = Answer.parse(await this.#shards.of(spec.orgId).run("choose", request, trace));
    const [placement] = placementsIn(words);
    if (!placement) throw refusal(words, { specs: [spec], quotas: {}, ...options });
    return placement;
  }

  /**
   * A report that is older than what is known changes nothing, unless it `replaces` that very revision. False means that the
   * sandbox has ended or is elsewhere, so this node's copy must go.
   */
  async confirm(
    nodeId: string,
    { spec, status }: SandboxReport,
    { replaces, trace, withNext }: { replaces?: number; trace?: Trace; withNext?: boolean } = {},
  ): Promise<boolean> {
    const texts = { spec: JSON.stringify(spec), status: JSON.stringify(status) };
    const args = { nodeId, ...texts, resident: isResident(status), replaces };
    return (await this.#shards.of(spec.orgId).run("confirm", args, trace, { withNext })) === 1;
  }

  async end({ id, orgId }: SandboxRef, status: EndedStatus, { trace, ...options }: EndOptions = {}): Promise<boolean> {
    const kept = { retentionMs: LIMITS.retentionMs, maxEnded: LIMITS.maxEndedSandboxes };
    const failure = status.failure && JSON.stringify(status.failure);
    return (await this.#shards.of(orgId).run("end", { id, ...status, failure, ...options, ...kept }, trace)) === 1;
  }

  /** Another organization's sandbox is not told apart from one that doesn't exist. */
  async get(orgId: string, id: string, trace?: Trace): Promise<Entry | undefined> {
    const entries = await this.#read(this.#shards.of(orgId), [id], { certain: true, trace });
    return entries.find((entry) => entry.spec.orgId === orgId);
  }

  /** For a request that comes with no organization: a visitor's, to a port that may be public. */
  async getAnyones(id: string): Promise<Entry | undefined> {
    const reads = this.#shards.all.map((shard) => this.#read(shard, [id], { certain: true }));
    const found = Promise.any(reads.map(async (read) => (await read)[0] ?? Promise.reject(new Error("It isn't here"))));
    // A shard that is away matters only if no other has the sandbox.
    return found.catch(() => Promise.all(reads).then(() => undefined));
  }

  /** Whatever is known of it so far, even while the directory is rebuilt. */
  async peek(id: string): Promise<Entry | undefined> {
    return (await this.#shards.gather((shard) => this.#read(shard, [id])))[0];
  }

  async named(orgId: string, name: string): Promise<Entry | undefined> {
    const id = await this.#shards.of(orgId).redis.hget(keys.names(orgId), name);
    return id ? this.get(orgId, id) : undefined;
  }

  /** Of the live one, or else of the last that ended, for as long as its record is kept. */
  async lastIdNamed(orgId: string, name: string): Promise<string | undefined> {
    const { redis } = this.#shards.of(orgId);
    const [live, ended] = await Promise.all([
      redis.hget(keys.names(orgId), name),
      redis.get(keys.endedName(orgId, name)),
    ]);
    return live ?? ended ?? undefined;
  }

  /** Starts after the cursor. */
  scan(
    orgId: string,
    which: "live" | "ended",
    cursor?: string,
    oldestFirst?: boolean,
  ): AsyncGenerator<{ entry: Entry; cursor: string }> {
    const shard = this.#shards.of(orgId);
    const read = async (ids: string[]): Promise<[string, Entry][]> =>
      (await this.#read(shard, ids)).map((entry) => [entry.spec.id, entry]);
    return scanIndex(shard, keys.index(orgId, which), cursor, read, oldestFirst);
  }

  /** Removes the records of an organization's ended sandboxes, and its indexes and counts. It must have nothing live. */
  async forgetOrganization(orgId: string): Promise<void> {
    const { redis } = this.#shards.of(orgId);
    for await (const { entry } of this.scan(orgId, "ended")) await redis.del(keys.sandbox(entry.spec.id));
    for await (const names of redis.scanStream({ match: keys.allOf(orgId), count: 1000 }))
      if (names.length > 0) await redis.del(names);
  }

  /** Says that a gateway is still starting these, for so long. */
  async keepLaunching(sandboxes: SandboxRef[], forMs: number): Promise<void> {
    await Promise.all(
      sandboxes.map(({ id, orgId }) => this.#shards.of(orgId).redis.set(keys.launching(id), 1, "PX", forMs)),
    );
  }

  async isLaunching({ id, orgId }: SandboxRef): Promise<boolean> {
    return (await this.#shards.of(orgId).redis.exists(keys.launching(id))) === 1;
  }

  onNode(nodeId: string): Promise<Entry[]> {
    return this.#shards.gather(async (shard) =>
      this.#read(shard, await shard.redis.smembers(keys.nodeSandboxes(nodeId))),
    );
  }

  idsOn(nodeId: string): Promise<string[]> {
    return this.#shards.gather(({ redis }) => redis.smembers(keys.nodeSandboxes(nodeId)));
  }

  orphansOn(nodeId: string): Promise<string[]> {
    return this.#shards.gather(({ redis }) => redis.smembers(keys.nodeOrphans(nodeId)));
  }

  async forgetOrphans(nodeId: string, ids: string[]): Promise<void> {
    if (ids.length > 0) await this.#shards.each(({ redis }) => redis.srem(keys.nodeOrphans(nodeId), ids));
  }

  /** With `certain`, finding none means that there is none. */
  async #read(
    { run }: Shard,
    ids: string[],
    { certain, trace }: { certain?: true; trace?: Trace } = {},
  ): Promise<Entry[]> {
    const answer = await run("read", { ids, certain }, trace);
    if (answer === "rebuilding") throw rebuilding();
    const rows = Rows.parse(answer);
    return rows.map(
      ([text, isolation, nodeId, state, start, acceleration, reason, live, runtime, failure, address, unreachable]) => {
        const spec = SandboxSpec.parse(JSON.parse(text));
        const ended = { state, reason, failure: state === "failed" && failure ? JSON.parse(failure) : undefined };
        return {
          // Until its node has reported it, the spec is as it was asked for, and these two are what placement chose.
          spec: {
            ...spec,
            shape: { ...spec.shape, isolation },
            runtime: start ? spec.runtime : (runtime ?? undefined),
          },
          status: SandboxStatus.parse(live && reason === null ? JSON.parse(live) : ended),
          acceleration,
          start: start ?? undefined,
          node: { id: nodeId, address: address ?? undefined, unreachable: unreachable === "1" },
        };
      },
    );
  }
}
