import { mkdir, readdir, realpath, rm } from "node:fs/promises";
import { join } from "node:path";
import { Id, newId, RunningStatus, SandboxSpec } from "@kilnbox/model";
import { z } from "zod";
import { CgroupRoot, planCgroupRoot } from "./host/cgroup-root.ts";
import { bootId } from "./host/cpu.ts";
import { tryLock } from "./host/file-lock.ts";
import { readJson, writeJson } from "./host/json-file.ts";

const FORMAT = 1;
const Format = z.literal(FORMAT);

const NodeRecord = z.object({ format: Format, nodeId: Id, bootId: z.string(), cgroupRoot: CgroupRoot });

const PlotRecord = z.object({
  format: Format,
  slot: z.object({ block: z.int(), index: z.int() }),
  online: z.boolean(),
});
export type PlotRecord = Omit<z.infer<typeof PlotRecord>, "format">;

const ClaimRecord = z.object({
  format: Format,
  spec: SandboxSpec,
  status: RunningStatus,
  /** The image's values with the sandbox's over them, fixed at creation so that a new image changes no old sandbox. */
  context: z.object({
    user: z.string(),
    workdir: z.string().optional(),
    env: z.record(z.string(), z.string()),
    /** The sandbox's variables rule out a kernel that was started ahead. */
    ownKernel: z.boolean(),
  }),
});
export type Claim = Omit<z.infer<typeof ClaimRecord>, "format">;

/**
 * The truth about what runs on a node. Each thing is recorded before it is made, and its record goes last.
 *
 *   node.json            the node's id, and where its cgroups are
 *   plots/ID/plot.json   a slot that is in use
 *   plots/ID/claim.json  the sandbox that the plot's guest has become; a guest without one is a spare
 *
 * Plots aren't synced to disk. They have to outlast the agent, and no guest outlasts the host.
 */
export class Journal implements AsyncDisposable {
  readonly dir: string;
  readonly nodeId: string;
  readonly cgroupRoot: CgroupRoot;
  readonly #lock: AsyncDisposable;

  private constructor(dir: string, record: z.infer<typeof NodeRecord>, lock: AsyncDisposable) {
    this.dir = dir;
    this.nodeId = record.nodeId;
    this.cgroupRoot = record.cgroupRoot;
    this.#lock = lock;
  }

  static async open(dataDir: string): Promise<Journal> {
    await mkdir(join(dataDir, "plots"), { recursive: true, mode: 0o700 });
    const dir = await realpath(dataDir);
    const lock = await tryLock(join(dir, "lock"), 10_000);
    if (!lock) throw new Error(`Another node agent is using ${dir}. Stop it, or choose another data folder.`);
    let record = await readJson(join(dir, "node.json"), NodeRecord);
    if (record?.bootId !== bootId()) {
      const nodeId = record?.nodeId ?? newId("n");
      record = { format: FORMAT, nodeId, bootId: bootId(), cgroupRoot: planCgroupRoot(`kilnbox-${nodeId}`) };
      await writeJson(join(dir, "node.json"), record, { durable: true });
    }
    return new Journal(dir, record, lock);
  }

  plotDir(id: string): string {
    return join(this.dir, "plots", id);
  }

  async recordPlot(id: string, record: PlotRecord): Promise<void> {
    await mkdir(this.plotDir(id), { mode: 0o700 });
    await writeJson(join(this.plotDir(id), "plot.json"), { format: FORMAT, ...record });
  }

  recordClaim(id: string, claim: Claim): Promise<void> {
    return writeJson(join(this.plotDir(id), "claim.json"), { format: FORMAT, ...claim });
  }

  /** From here on the plot is only something to clear away, even if the agent dies before it has. */
  eraseClaim(id: string): Promise<void> {
    return rm(join(this.plotDir(id), "claim.json"), { force: true });
  }

  erasePlot(id: string): Promise<void> {
    return rm(this.plotDir(id), { recursive: true, force: true });
  }

  async plots(): Promise<{ id: string; plot: PlotRecord | undefined; claim: Claim | undefined }[]> {
    const found = [];
    for (const id of await readdir(join(this.dir, "plots"))) {
      const plot = await readJson(join(this.plotDir(id), "plot.json"), PlotRecord).catch(ifTorn);
      const claim = await readJson(join(this.plotDir(id), "claim.json"), ClaimRecord).catch(ifTorn);
      found.push({ id, plot, claim });
    }
    return found;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#lock[Symbol.asyncDispose]();
  }
}

/** A crash of the host can leave a record empty. One that is whole but of another format must stop us, not be swept away. */
function ifTorn(error: unknown): undefined {
  if (!(error instanceof Error && error.cause instanceof SyntaxError)) throw error;
}
