import { chmod, chown, copyFile, link, mkdir, readdir, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { z } from "zod";
import { blankLayer } from "../../../host/blank-disk.ts";
import type { WriteLimit } from "../../../host/cgroup.ts";
import { allocatedBytes } from "../../../host/file-facts.ts";
import type { Host } from "../../../host/host.ts";
import { syncPath } from "../../../host/json-file.ts";
import { pollUntil } from "../../../host/retry.ts";
import { firstUid } from "../../../network/addresses.ts";
import type { Slot } from "../../../slots/slots.ts";
import { diskDirOf, type Layers, layerNumber, layersIn } from "../../../storage/layers.ts";
import type { Basis } from "../../../storage/manifest.ts";
import { JAILED } from "../jailed.ts";
import type { Machine } from "../machine.ts";
import { type Disk, layerNode, nodeOf, OWN_DISK, volumeDisk } from "./block-nodes.ts";
import { layersToKeep, MAX_LAYERS } from "./merge-plan.ts";
import { nodesUnderDevice, nodesUnderExport } from "./nodes-in-use.ts";
import { Qmp } from "./qmp.ts";

const MERGE_TIMEOUT_MS = 30 * 60_000;

const Jobs = z.array(z.object({ device: z.string() }));

export interface DiskPlace {
  host: Host;
  slot: Slot;
  /** The storage daemon has the disk open, and not QEMU itself. */
  exported: boolean;
}

/**
 * A running VM's disk: sealed layers, which are hard links to those of its saved states, under a head that it writes. They
 * are numbered upwards. QEMU knows which of them make up the chain, so an agent that dies at any step loses nothing. Only
 * a jailed program ever parses one.
 */
export class DiskChain {
  /** The VMM sees this folder. It can't add files there, or open a sealed one for writing. */
  readonly dir: string;
  readonly #host: Host;
  readonly #slot: Slot;
  readonly #exported: boolean;
  readonly #diskGb: number;
  readonly #disk: Disk;
  readonly #job: string;
  readonly #base: string | undefined;

  /** The sandbox's own, and then its volumes. */
  static allOf(place: DiskPlace, machine: Pick<Machine, "diskGb" | "volumes">, basis: Basis): DiskChain[] {
    const volumes = machine.volumes.map(({ sizeGb }, index) => new DiskChain(place, sizeGb, volumeDisk(index)));
    return [new DiskChain(place, machine.diskGb, OWN_DISK, basis.template && JAILED.base), ...volumes];
  }

  /** `base` is the template's layer, which is below all of the chain's own. */
  private constructor({ host, slot, exported }: DiskPlace, diskGb: number, disk: Disk, base?: string) {
    this.#base = base;
    this.dir = diskDirOf(slot.dir);
    this.#disk = disk;
    this.#job = `merge${disk.prefix}`;
    this.#host = host;
    this.#slot = slot;
    this.#exported = exported;
    this.#diskGb = diskGb;
  }

  /** Gives the chain's layers, the new head last. */
  async lay(from: Layers | undefined): Promise<string[]> {
    await mkdir(this.dir, { recursive: true });
    await chmod(this.dir, 0o755);
    const layers = layersIn(from?.layers ?? [], this.#disk.prefix);
    for (const layer of layers) {
      await link(join(from?.dir ?? "", layer), join(this.dir, layer));
      await chmod(join(this.dir, layer), 0o444);
    }
    return [...layers, await this.#makeHead()];
  }

  /** Ends any merge, and gives the chain, which then stays as it is. */
  async settle(signal = AbortSignal.timeout(MERGE_TIMEOUT_MS)): Promise<string[]> {
    for (let tries = 0; await pollUntil(() => this.#endMerge(), { signal, maxWaitMs: 200 }); tries++) {
      using qmp = await Qmp.open(this.#slot);
      const layers = await this.#prune(qmp);
      if (layers.length <= MAX_LAYERS) return layers;
      if (tries > 0) break;
      await this.merge(qmp, layers);
    }
    throw new Error("The layers of the sandbox's disk could not be merged");
  }

  /** Says whether no merge is under way. One that is gets cancelled, unless the chain is too long to do without it. */
  async #endMerge(): Promise<boolean> {
    using qmp = await Qmp.open(this.#slot);
    if (!Jobs.parse(await qmp.execute("query-block-jobs")).some(({ device }) => device === this.#job)) return true;
    // It may end by itself meanwhile.
    if ((await this.#layers()).length <= MAX_LAYERS)
      await qmp.execute("block-job-cancel", { device: this.#job }).catch(() => {});
    return false;
  }

  /** A machine's disks are in one group, and so share the limit. */
  async limitWrites(qmp: Qmp, { bytesPerSecond, operationsPerSecond }: WriteLimit): Promise<void> {
    const limits = { bps: 0, bps_rd: 0, bps_wr: bytesPerSecond, iops: 0, iops_rd: 0, iops_wr: operationsPerSecond };
    await qmp.execute("block_set_io_throttle", { id: this.#disk.device, group: "disks", ...limits });
  }

  /** Adds a head that QEMU has open and doesn't use yet. */
  async addHead(qmp: Qmp): Promise<string> {
    const head = await this.#makeHead();
    await qmp.execute("blockdev-add", layerNode(join(JAILED.own, head), null));
    return head;
  }

  async sealInto(dir: string, layers: string[]): Promise<void> {
    const seal = async (layer: string): Promise<void> => {
      await chown(join(this.dir, layer), 0, 0);
      await chmod(join(this.dir, layer), 0o444);
      await link(join(this.dir, layer), join(dir, layer));
    };
    await Promise.all(layers.map(seal));
  }

  /** If the chain is long, has QEMU start pulling its upper layers into the head. */
  async merge(qmp: Qmp, layers: string[]): Promise<void> {
    const sizes = await Promise.all(layers.slice(0, -1).map((layer) => allocatedBytes([join(this.dir, layer)])));
    // A chain with no base keeps its first. After a crash it is taken to be all the layers that are there, which reads the same only if
    // the head never stood alone: one that does forgets its zeroes.
    const kept = Math.max(layersToKeep(sizes, this.#diskGb * 2 ** 30), this.#base ? 0 : Math.min(1, sizes.length));
    if (kept === sizes.length) return;
    // What the head's header says of its backing file is never read.
    const base = layers[kept - 1] ?? this.#base;
    const bottom = base && { "base-node": nodeOf(base), "backing-file": "below" };
    const target = nodeOf(layers.at(-1) ?? "");
    // An export reserves the right to resize its head, which a merge can't allow, so it is given another.
    if (this.#exported)
      await qmp.execute("blockdev-snapshot", { node: target, overlay: nodeOf(await this.addHead(qmp)) });
    await qmp.execute("block-stream", { "job-id": this.#job, device: target, ...bottom });
  }

  /** Removes what a merge, or a save that was cut short, has left out of the chain. */
  async #prune(qmp: Qmp): Promise<string[]> {
    const used = await (this.#exported ? nodesUnderExport : nodesUnderDevice)(qmp, this.#disk.device);
    const all = await this.#layers();
    const layers = all.filter((layer) => used.has(nodeOf(layer)));
    if (layers.length === 0) throw new Error("QEMU didn't name its disk's layers");
    for (const layer of all.filter((each) => !layers.includes(each)).reverse()) {
      // QEMU has already closed those that it opened along with the one above.
      await qmp.execute("blockdev-del", { "node-name": nodeOf(layer) }).catch(() => {});
      await rm(join(this.dir, layer));
    }
    return layers;
  }

  async #layers(): Promise<string[]> {
    return layersIn(await readdir(this.dir), this.#disk.prefix);
  }

  async #makeHead(): Promise<string> {
    const below = await this.#layers();
    const head = `${this.#disk.prefix}${layerNumber(below.at(-1) ?? "") + 1}.qcow2`;
    const uid = firstUid(this.#slot.number);
    await copyFile(await blankLayer(this.#host, this.#diskGb), join(this.dir, head));
    await Promise.all([chown(join(this.dir, head), uid, uid), chmod(join(this.dir, head), 0o600)]);
    // What a guest has synced to a volume must outlast a crash of the host.
    const paths = [
      ...[...below, head].map((layer) => join(this.dir, layer)),
      this.dir,
      this.#slot.dir,
      dirname(this.#slot.dir),
    ];
    if (this.#disk.prefix) await Promise.all(paths.map(syncPath));
    return head;
  }
}
