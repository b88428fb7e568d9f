import { NodeReport, type Resources, shapeKey } from "@kilnbox/model";
import type { Redis } from "ioredis";
import { keys } from "./keys.ts";
import type { RunScript } from "./scripts/index.ts";

export interface NodeEntry {
  report: NodeReport;
  unreachable: boolean;
  draining: boolean;
  reserved: Resources;
}

const CONTROLLER_LAG_MS = 5000;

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
  readonly #redis: Redis;
  readonly #run: RunScript;

  constructor(redis: Redis, run: RunScript) {
    this.#run = run;
    this.#redis = redis;
  }

  /** False also after Redis has lost its data. */
  async has(nodeId: string): Promise<boolean> {
    return (await this.#redis.sismember(keys.nodes, nodeId)) === 1;
  }

  async record(report: NodeReport, { unreachable = false, draining = false } = {}): Promise<void> {
    await this.#run("recordNode", { ...describe(report, draining), unreachable });
  }

  /** Only for a node that is listed, and not as unreachable. Gives the checksum of what the directory has on it. */
  async refresh(report: NodeReport, draining: boolean): Promise<number | undefined> {
    const checksum = await this.#run("recordNode", { ...describe(report, draining), ifReachable: true });
    return typeof checksum === "number" ? checksum : undefined;
  }

  /** Nothing expires by itself: if it is the controller that is down, placement carries on with what it last knew. */
  async markUnreachable(nodeId: string): Promise<void> {
    await Promise.all([this.#redis.hset(keys.node(nodeId), "silent", 1), this.#redis.sadd(keys.unreachable, nodeId)]);
  }

  /** For an unreachable node that alone knows what it holds. It lasts until the node is back, or for `ms`. */
  async markUnlisted(nodeId: string, ms: number): Promise<void> {
    await this.#redis.multi().sadd(keys.unlisted, nodeId).pexpire(keys.unlisted, ms).exec();
  }

  async isAnyUnlisted(): Promise<boolean> {
    return (await this.#redis.exists(keys.unlisted)) > 0;
  }

  /** Whether each is unreachable, by id. */
  async unreachability(): Promise<Map<string, boolean>> {
    const [all, unreachable] = await Promise.all([
      this.#redis.smembers(keys.nodes),
      this.#redis.smembers(keys.unreachable),
    ]);
    const unreachableIds = new Set(unreachable);
    return new Map(all.map((id) => [id, unreachableIds.has(id)]));
  }

  async markDraining(nodeId: string, draining: boolean): Promise<void> {
    await this.#redis.set(keys.nodeDraining(nodeId), Number(draining), "PX", CONTROLLER_LAG_MS);
    await this.#redis.hset(keys.node(nodeId), "draining", Number(draining));
  }

  async get(nodeId: string): Promise<(NodeReport & { unreachable: boolean }) | undefined> {
    const [text, unreachable] = await this.#redis.hmget(keys.node(nodeId), "report", "silent");
    return text ? { ...NodeReport.parse(JSON.parse(text)), unreachable: unreachable === "1" } : undefined;
  }

  async countsOn(nodeId: string): Promise<{ sandboxes: number; snapshots: number }> {
    const [sandboxes, snapshots] = await Promise.all([
      this.#redis.scard(keys.nodeSandboxes(nodeId)),
      this.#redis.scard(keys.nodeSnapshots(nodeId)),
    ]);
    return { sandboxes, snapshots };
  }

  /** It joins again if it is ever heard from. */
  async remove(nodeId: string): Promise<void> {
    await this.#run("recordNode", { id: nodeId, groups: [] });
  }

  async list(): Promise<NodeEntry[]> {
    const ids = (await this.#redis.smembers(keys.nodes)).sort();
    const rows = await Promise.all(
      ids.map((id) => this.#redis.hmget(keys.node(id), "report", "silent", "cpu", "memory", "disk", "draining")),
    );
    return rows.flatMap(([report, unreachable, cpu, memory, disk, draining]) => {
      if (!report) return [];
      const reserved = { cpu: Number(cpu) / 1000, memoryMb: Number(memory), diskGb: Number(disk) };
      return {
        report: NodeReport.parse(JSON.parse(report)),
        unreachable: unreachable === "1",
        draining: draining === "1",
        reserved,
      };
    });
  }
}
