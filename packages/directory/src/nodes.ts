import { NodeReport, type Resources, shapeKey } from "@kilnbox/model";
import type { Redis } from "ioredis";
import { keys } from "./keys.ts";

export interface NodeEntry {
  report: NodeReport;
  silent: boolean;
  draining: boolean;
  reserved: Resources;
}

export class NodeDirectory {
  readonly #redis: Redis;

  constructor(redis: Redis) {
    this.#redis = redis;
  }

  /** False also after Redis has lost its data. */
  async has(nodeId: string): Promise<boolean> {
    return (await this.#redis.sismember(keys.nodes, nodeId)) === 1;
  }

  async record(report: NodeReport, { silent = false, draining = false } = {}): Promise<void> {
    const pools = Object.fromEntries(report.pools.map((pool) => [`pool:${shapeKey(pool.shape)}`, pool.ready]));
    await this.#redis
      .multi()
      .sadd(keys.nodes, report.nodeId)
      .hset(keys.node(report.nodeId), {
        report: JSON.stringify(report),
        address: report.address,
        silent: Number(silent),
        draining: Number(draining),
        ...pools,
      })
      .exec();
  }

  /** Nothing expires by itself: if it is the controller that is down, placement carries on with what it last knew. */
  async markSilent(nodeId: string): Promise<void> {
    await this.#redis.hset(keys.node(nodeId), "silent", 1);
  }

  async markDraining(nodeId: string, draining: boolean): Promise<void> {
    await this.#redis.hset(keys.node(nodeId), "draining", Number(draining));
  }

  async get(nodeId: string): Promise<{ address: string; silent: boolean; machine: string } | undefined> {
    const [text, silent] = await this.#redis.hmget(keys.node(nodeId), "report", "silent");
    return text ? { ...NodeReport.parse(JSON.parse(text)), silent: silent === "1" } : undefined;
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
    await this.#redis.multi().srem(keys.nodes, nodeId).del(keys.node(nodeId)).exec();
  }

  async list(): Promise<NodeEntry[]> {
    const ids = (await this.#redis.smembers(keys.nodes)).sort();
    const rows = await Promise.all(
      ids.map((id) => this.#redis.hmget(keys.node(id), "report", "silent", "cpu", "memory", "disk", "draining")),
    );
    return rows.flatMap(([report, silent, cpu, memory, disk, draining]) => {
      if (!report) return [];
      const reserved = { cpu: Number(cpu) / 1000, memoryMb: Number(memory), diskGb: Number(disk) };
      return {
        report: NodeReport.parse(JSON.parse(report)),
        silent: silent === "1",
        draining: draining === "1",
        reserved,
      };
    });
  }
}
