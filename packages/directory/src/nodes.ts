import { NodeReport, type Resources, shapeKey } from "@kilnbox/model";
import { z } from "zod";
import { keys } from "./keys.ts";
import type { Shards } from "./shards.ts";

export interface NodeEntry {
  report: NodeReport;
  unreachable: boolean;
  draining: boolean;
  reserved: Resources;
}

const CONTROLLER_LAG_MS = 5000;

const Recorded = z.tuple([z.int(), z.array(z.int()), z.string().nullable()]).nullable();

const sum = (values: (number | undefined)[]): number => values.reduce<number>((total, value = 0) => total + value, 0);

function describe(report: NodeReport, draining: boolean): { id: string; groups: string[]; fields: unknown[] } {
  const { nodeId, address, orgId, region, labels, cached } = report;
  const pools = report.pools.map(({ shape, ready }) => [`pool:${shapeKey(shape)}`, ready] as const);
  const groups = [
    orgId ? `org:${orgId}` : "open",
    ...(region ? [`region:${region}`] : []),
    ...Object.entries(labels).map(([name, value]) => `label:${name}=${value}`),
    ...pools.flatMap(([name, ready]) => (ready > 0 ? name : [])),
    ...cached.map((id) => `cached:${id}`),
  ];
  return {
    id: nodeId,
    groups,
    fields: ["report", JSON.stringify(report), "address", address, "draining", Number(draining), ...pools.flat()],
  };
}

export class NodeDirectory {
  readonly #shards: Shards;

  constructor(shards: Shards) {
    this.#shards = shards;
  }

  /** False also after a shard has lost its data. */
  async has(nodeId: string): Promise<boolean> {
    return (await this.#shards.each(({ redis }) => redis.sismember(keys.nodes, nodeId))).every(Boolean);
  }

  async record(report: NodeReport, { unreachable = false, draining = false } = {}): Promise<void> {
    await this.#record({ ...describe(report, draining), unreachable });
  }

  /** Only for a node that is listed, and not as unreachable. Gives the checksum of what the directory has on it. */
  refresh(report: NodeReport, draining: boolean): Promise<number | undefined> {
    return this.#record({ ...describe(report, draining), ifReachable: true });
  }

  /** Also tells each shard what the others have reserved on the node. In between, the node itself refuses what doesn't fit. */
  async #record(args: { id: string; unreachable?: boolean; ifReachable?: true }): Promise<number | undefined> {
    const answers = await this.#shards.each(async ({ run }) =>
      Recorded.parse(await run("recordNode", args, undefined, { withNext: true })),
    );
    if (!answers.every((answer) => answer !== null)) return undefined;
    if (answers.length > 1)
      await this.#shards.each(async ({ redis, index }) => {
        const others = answers.filter((_, at) => at !== index).map(([, reserved]) => reserved);
        const elsewhere = JSON.stringify([0, 1, 2].map((at) => sum(others.map((reserved) => reserved[at]))));
        if (elsewhere !== answers[index]?.[2]) await redis.hset(keys.node(args.id), "elsewhere", elsewhere);
      });
    return sum(answers.map(([checksum]) => checksum));
  }

  /** Nothing expires by itself: if it is the controller that is down, placement carries on with what it last knew. */
  async markUnreachable(nodeId: string): Promise<void> {
    await this.#shards.each(({ redis }) =>
      Promise.all([redis.hset(keys.node(nodeId), "silent", 1), redis.sadd(keys.unreachable, nodeId)]),
    );
  }

  /** For an unreachable node that alone knows what it holds. It lasts until the node is back, or for `ms`. */
  async markUnlisted(nodeId: string, ms: number): Promise<void> {
    await this.#shards.each(({ redis }) => redis.multi().sadd(keys.unlisted, nodeId).pexpire(keys.unlisted, ms).exec());
  }

  async isAnyUnlisted(): Promise<boolean> {
    return (await this.#shards.each(({ redis }) => redis.exists(keys.unlisted))).some(Boolean);
  }

  /** Whether each is unreachable, by id. It has only the nodes that every shard lists, and lists alike. */
  async unreachability(): Promise<Map<string, boolean>> {
    const views = await this.#shards.each(async ({ redis }) => {
      const [all, unreachable] = await Promise.all([redis.smembers(keys.nodes), redis.smembers(keys.unreachable)]);
      const unreachableIds = new Set(unreachable);
      return new Map(all.map((id) => [id, unreachableIds.has(id)]));
    });
    const [agreed = new Map<string, boolean>(), ...others] = views;
    for (const view of others) for (const [id, is] of agreed) if (view.get(id) !== is) agreed.delete(id);
    return agreed;
  }

  async markDraining(nodeId: string, draining: boolean): Promise<void> {
    await this.#shards.each(async ({ redis }) => {
      await redis.set(keys.nodeDraining(nodeId), Number(draining), "PX", CONTROLLER_LAG_MS);
      await redis.hset(keys.node(nodeId), "draining", Number(draining));
    });
  }

  async get(nodeId: string): Promise<(NodeReport & { unreachable: boolean }) | undefined> {
    const [text, unreachable] = await this.#shards.at(0).redis.hmget(keys.node(nodeId), "report", "silent");
    return text ? { ...NodeReport.parse(JSON.parse(text)), unreachable: unreachable === "1" } : undefined;
  }

  /** Gives nothing unless every shard lists the node. One that has lost its data would count a full node as empty. */
  async countsOn(nodeId: string): Promise<{ sandboxes: number; snapshots: number } | undefined> {
    const count = async (key: string): Promise<number> => sum(await this.#shards.each(({ redis }) => redis.scard(key)));
    const [sandboxes, snapshots, listed] = await Promise.all([
      count(keys.nodeSandboxes(nodeId)),
      count(keys.nodeSnapshots(nodeId)),
      this.has(nodeId),
    ]);
    return listed ? { sandboxes, snapshots } : undefined;
  }

  /** It joins again if it is ever heard from. */
  async remove(nodeId: string): Promise<void> {
    await this.#shards.each(({ run }) => run("recordNode", { id: nodeId, groups: [] }));
  }

  async list(): Promise<NodeEntry[]> {
    const { redis } = this.#shards.at(0);
    const read = async (id: string): Promise<NodeEntry[]> => {
      const [[report, unreachable, draining], charges] = await Promise.all([
        redis.hmget(keys.node(id), "report", "silent", "draining"),
        this.#shards.each((shard) => shard.redis.hmget(keys.node(id), "cpu", "memory", "disk")),
      ]);
      if (!report) return [];
      const total = (at: number): number => sum(charges.map((row) => Number(row[at])));
      const reserved = { cpu: total(0) / 1000, memoryMb: total(1), diskGb: total(2) };
      const marks = { unreachable: unreachable === "1", draining: draining === "1" };
      return [{ report: NodeReport.parse(JSON.parse(report)), ...marks, reserved }];
    };
    return (await Promise.all((await redis.smembers(keys.nodes)).sort().map(read))).flat();
  }
}
