import { ServiceError } from "@kilnbox/errors";
import { type SandboxSpec, type Snapshot, shapeKey, WHOLE_ORGANIZATION } from "@kilnbox/model";
import type { Trace } from "@kilnbox/telemetry";
import { z } from "zod";
import { quotaRefusal, refusal } from "./refusals.ts";
import type { Quotas } from "./reservation.ts";
import type { Shards } from "./shards.ts";

export interface Held {
  sandboxes: number;
  cpu: number;
  memoryMb: number;
  diskGb: number;
  storedBytes: number;
}

/** Quota that is set aside for a change. Release it once the directory has the node's report of that change. */
export interface QuotaReservation {
  /** With `inDoubt`, the node may have made the change without saying so, and the quota stays set aside until it expires. */
  release(outcome: { inDoubt: boolean }): Promise<void>;
}

/** A change of labels waits its turn on the node, which may be behind a long pause. */
const LABELS_RESERVED_MS = 600_000;
/** A resize may have to move its sandbox, and to copy its disk. */
const SIZE_RESERVED_MS = 1_800_000;
const POOL_RESERVED_MS = 60_000;
const PLACE_KEPT_MS = 5000;
const MAX_PENDING_CHANGES = 128;
const NOTHING_RESERVED: QuotaReservation = { release: async () => {} };

const Sums = z.tuple([z.int(), z.int(), z.int(), z.int(), z.int()]);

export class QuotaDirectory {
  readonly #shards: Shards;

  constructor(shards: Shards) {
    this.#shards = shards;
  }

  /** Counts a sandbox under those of these labels that have quotas, beside the labels that it has. */
  async reserveLabels({ id, orgId }: SandboxSpec, quotas: Quotas, trace?: Trace): Promise<QuotaReservation> {
    const names = Object.keys(quotas).filter((share) => share !== WHOLE_ORGANIZATION);
    if (names.length === 0) return NOTHING_RESERVED;
    return this.#reserve({ kind: "sandbox", id, orgId, names }, { quotas, forMs: LABELS_RESERVED_MS }, trace);
  }

  /** Counts a sandbox as the larger of its size and this spec's. One at a time. */
  reserveSize(resized: SandboxSpec, quotas: Quotas, trace?: Trace): Promise<QuotaReservation> {
    const change = { kind: "sandbox", id: resized.id, orgId: resized.orgId, names: [shapeKey(resized.shape)] };
    return this.#reserve(change, { quotas, forMs: SIZE_RESERVED_MS, pool: { source: resized, size: 1 } }, trace);
  }

  /** Keeps every other sandbox from taking a name. */
  async reserveName(spec: SandboxSpec, name: string, trace?: Trace): Promise<QuotaReservation> {
    const change = { id: spec.id, orgId: spec.orgId, name };
    const { run } = this.#shards.of(spec.orgId);
    const words = z.array(z.string()).parse(await run("reserveName", { ...change, forMs: LABELS_RESERVED_MS }, trace));
    if (words[0] !== "reserved") throw refusal(words, { specs: [spec], quotas: {} });
    return {
      release: async ({ inDoubt }) => {
        if (!inDoubt) await run("reserveName", { ...change, release: true }, trace);
      },
    };
  }

  /** One at a time for a snapshot, since its node's reports carry nothing that tells which of two is the later. */
  reservePool({ id, source }: Snapshot, size: number, quotas: Quotas, trace?: Trace): Promise<QuotaReservation> {
    const change = { kind: "snapshot", id, orgId: source.orgId, names: [String(size)] };
    return this.#reserve(change, { quotas, forMs: POOL_RESERVED_MS, pool: { source, size } }, trace);
  }

  async #reserve(
    change: { kind: string; id: string; orgId: string; names: string[] },
    terms: { quotas: Quotas; forMs: number; pool?: object },
    trace: Trace | undefined,
  ): Promise<QuotaReservation> {
    const { run } = this.#shards.of(change.orgId);
    const answer = await run("reserveChange", { ...change, ...terms, maxChanges: MAX_PENDING_CHANGES }, trace);
    const words = z.array(z.string()).parse(answer);
    // It has just been deleted, which its node is about to say.
    if (words[0] === "gone") return NOTHING_RESERVED;
    if (words[0] === "busy")
      throw new ServiceError("not_ready", `Other changes to the ${change.kind} are under way. Retry shortly.`);
    if (words[0] !== "reserved") throw quotaRefusal(words, terms.quotas);
    return { release: async ({ inDoubt }) => void (await run("releaseChange", { ...change, inDoubt }, trace)) };
  }

  /** Says whether this gateway has the create that has waited longest in a queue. With no `sinceMs`, it leaves the queue. */
  async takeTurn(place: { orgId: string; queue: string; gatewayId: string; sinceMs?: number }): Promise<boolean> {
    return (await this.#shards.of(place.orgId).run("takeTurn", { ...place, forMs: PLACE_KEPT_MS })) === 1;
  }

  async held(orgId: string, share: string): Promise<Held> {
    const [sandboxes, milliCpu, memoryMb, diskGb, storedBytes] = Sums.parse(
      await this.#shards.of(orgId).run("readSums", { orgId, share }),
    );
    return { sandboxes, cpu: milliCpu / 1000, memoryMb, diskGb, storedBytes };
  }

  /** Takes from an allowance that all gateways share. Gives how long to wait for enough of it, or 0. */
  async take(
    request: { orgId: string; name: string; perMinute: number; count: number },
    trace?: Trace,
  ): Promise<number> {
    return z.int().parse(await this.#shards.of(request.orgId).run("takeAllowance", request, trace));
  }
}
