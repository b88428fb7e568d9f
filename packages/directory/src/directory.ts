import type { Logger } from "@kilnbox/telemetry";
import { AuditCopies } from "./audit-copies.ts";
import { keys } from "./keys.ts";
import { NodeDirectory } from "./nodes.ts";
import { QuotaDirectory } from "./quotas.ts";
import { SandboxDirectory } from "./sandboxes.ts";
import { type Shard, Shards } from "./shards.ts";
import { SnapshotDirectory } from "./snapshots.ts";
import { requireOwnPlace, spread } from "./spread.ts";

/** Which nodes there are and where each sandbox and snapshot is. All of it can be rebuilt from the nodes' journals and SQL. */
export class Directory {
  readonly nodes: NodeDirectory;
  readonly sandboxes: SandboxDirectory;
  readonly snapshots: SnapshotDirectory;
  readonly quotas: QuotaDirectory;
  readonly audit: AuditCopies;
  readonly #shards: Shards;
  /** The lead of some shard has been taken, and no call has got as far as saying so. */
  #hasTakenLead = false;

  constructor(urlList: string, log: Logger) {
    const shards = new Shards(urlList, log);
    this.#shards = shards;
    this.nodes = new NodeDirectory(shards);
    this.sandboxes = new SandboxDirectory(shards);
    this.snapshots = new SnapshotDirectory(shards);
    this.quotas = new QuotaDirectory(shards);
    this.audit = new AuditCopies(shards);
  }

  get connected(): boolean {
    return this.#shards.all.every(({ redis }) => redis.status === "ready");
  }

  async isBuilt(): Promise<boolean> {
    return (await this.#shards.each(({ redis, builtKey }) => redis.exists(builtKey))).every(Boolean);
  }

  /** Only if the leader's own key has lasted, since otherwise Redis has been emptied again meanwhile. */
  async markBuilt(leaderId: string): Promise<void> {
    await this.#shards.each(({ run }) => run("markBuilt", { leaderId }));
  }

  /** Gives nothing unless every shard names the same one. */
  async leader(): Promise<string | undefined> {
    const [first, ...others] = await this.#shards.each(({ redis }) => redis.get(keys.leader));
    return first && others.every((id) => id === first) ? first : undefined;
  }

  /** Says whether this controller leads: `taken` if it didn't until now, as also after a shard has been emptied. */
  async lead(id: string, forMs: number): Promise<"kept" | "taken" | "no"> {
    const leadOne = async ({ run, index }: Shard): Promise<boolean> => {
      // The first shard decides. The others have the key so that their being emptied is noticed.
      const answer = await run("lead", { id, forMs, force: index > 0 });
      if (answer === 2) this.#hasTakenLead = true;
      return answer !== 0;
    };
    if (!(await leadOne(this.#shards.at(0)))) return "no";
    await Promise.all(this.#shards.all.slice(1).map(leadOne));
    if (!this.#hasTakenLead) return "kept";
    for (const shard of this.#shards.all) {
      await requireOwnPlace(shard);
      await shard.redis.set(keys.shard, shard.place, "NX");
    }
    this.#hasTakenLead = false;
    return "taken";
  }

  /** Throws if the data was written for another list of primaries. */
  async requireSameShards(): Promise<void> {
    await this.#shards.each(requireOwnPlace);
  }

  spread(): Promise<number> {
    return spread(this.#shards);
  }

  close(): void {
    for (const { redis } of this.#shards.all) redis.disconnect();
  }
}
