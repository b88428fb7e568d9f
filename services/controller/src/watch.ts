import { declareDead, type Fleet, type RegisteredNode } from "@kilnbox/fleet";
import type { NodeReport } from "@kilnbox/model";
import type { Clock } from "./clock.ts";
import { reconcile } from "./reconcile.ts";
import { markUnreachable, restoreInDirectory } from "./unreachable.ts";

const UNREACHABLE_AFTER_MS = 10_000;
const COMPARE_AFTER_MS = 2500;
const RECONCILE_AFTER_MS = 5000;
/** Checksums can agree by chance. */
const RECONCILE_ANYWAY_MS = 300_000;
const MAX_RECONCILING = 200;

interface Observed {
  report?: NodeReport;
  /** The report, as JSON. */
  text?: string;
  heartbeatAtMs: number;
  /** Since when one run of its agent has sent heartbeats with no long gap. */
  steadySinceMs: number;
  /** The checksum in its last heartbeat, and when the directory last had the same checksum. */
  checksum?: number;
  agreedAtMs: number;
  /** What the directory was last told of it. */
  recorded?: { text: string | undefined; state: string };
  reconciledAtMs: number;
  reconciling: boolean;
  /** The directory has had it as unreachable, so SQL has a list of what it held. */
  inventoried?: boolean;
  /** How often its lease has been renewed, and when that count first appeared. */
  renewals?: { count: number; sinceMs: number };
  /** It is dead, and this controller has finished failing or pausing all that it had. */
  cleanedUp?: boolean;
}

/** What one controller knows of each node. Every controller listens, so that whichever comes to lead knows who is unreachable. */
export class Watch {
  leading = false;
  members = new Map<string, RegisteredNode>();
  readonly #fleet: Fleet;
  readonly #id: string;
  readonly #forgetAfterMs: number | undefined;
  readonly #clock: Clock;
  readonly #observed = new Map<string, Observed>();
  /** A node can be called unreachable only for time in which its heartbeats could have reached us. */
  #listeningSinceMs: number;
  #leadingSinceMs = 0;
  #unsettled = new Set<string>();
  #reconciling = 0;

  constructor(fleet: Fleet, id: string, forgetAfterMs: number | undefined, clock: Clock) {
    this.#fleet = fleet;
    this.#id = id;
    this.#forgetAfterMs = forgetAfterMs;
    this.#clock = clock;
    this.#listeningSinceMs = clock.monotonicMs();
  }

  /** Call it while NATS or Redis is away, so that no node is blamed for that time. */
  noteDisconnected(): void {
    this.#listeningSinceMs = this.#clock.monotonicMs();
  }

  /** False for a node that may hold stale copies: one that is dead, or has just come back. */
  trustsEventsFrom(nodeId: string): boolean {
    const { heartbeatAtMs, steadySinceMs, reconciledAtMs } = this.#observedOf(nodeId);
    const settled = reconciledAtMs >= steadySinceMs || this.#clock.monotonicMs() - steadySinceMs > RECONCILE_AFTER_MS;
    return (
      this.members.get(nodeId)?.state !== "dead" &&
      this.#clock.monotonicMs() - heartbeatAtMs < UNREACHABLE_AFTER_MS &&
      settled
    );
  }

  async onHeartbeat(report: NodeReport, checksum: number | undefined): Promise<void> {
    const observed = this.#observedOf(report.nodeId);
    const nowMs = this.#clock.monotonicMs();
    if (observed.report?.incarnation !== report.incarnation || nowMs - observed.heartbeatAtMs > UNREACHABLE_AFTER_MS)
      observed.steadySinceMs = nowMs;
    if (observed.report !== report) observed.text = JSON.stringify(report);
    Object.assign(observed, { report, checksum, heartbeatAtMs: nowMs });
    if (this.leading) await this.#syncDirectory(report, observed);
  }

  async round(lead: "kept" | "taken" | "no"): Promise<void> {
    const { directory, nodeRegistry, catalogue } = this.#fleet;
    if (lead === "taken") this.#leadingSinceMs = this.#clock.monotonicMs();
    this.leading = lead !== "no";
    this.members = new Map((await nodeRegistry.list()).map((member) => [member.id, member]));
    if (!this.leading) return;
    this.#unsettled = await catalogue.unsettledNodes();
    const unreachability = await directory.nodes.unreachability();
    let waiting = 0;
    for (const member of this.members.values()) {
      const [observed, listed] = [this.#observedOf(member.id), unreachability.has(member.id)];
      // Emptying Redis makes a new leader. A node that alone knows what it holds then gets its full time to come back.
      const rebuildingSinceMs = listed || observed.inventoried ? 0 : this.#leadingSinceMs;
      const awaySinceMs = Math.max(observed.heartbeatAtMs, this.#listeningSinceMs, rebuildingSinceMs);
      const unreachable = member.state === "dead" || this.#clock.monotonicMs() - awaySinceMs >= UNREACHABLE_AFTER_MS;
      if (unreachable && !listed) await restoreInDirectory(this.#fleet, member);
      else if (unreachable && !unreachability.get(member.id)) await markUnreachable(this.#fleet, member.id);
      else if (!listed) waiting++;
      observed.inventoried = unreachable;
      if (!listed && !unreachable && observed.report)
        void this.#syncDirectory(observed.report, observed).catch(() => {});
      await this.#checkLease(member, observed, unreachable);
    }
    if (waiting === 0 && !(await directory.isBuilt())) await directory.markBuilt(this.#id);
  }

  /** A node joins the directory only after all that it has, so that no name is given out twice and no room overbooked. */
  async #syncDirectory(report: NodeReport, observed: Observed): Promise<void> {
    const { directory, nodeRegistry, nodes } = this.#fleet;
    const { nodeId } = report;
    const { text } = observed;
    const state = (this.members.get(nodeId) ?? (await nodeRegistry.get(nodeId)))?.state;
    if (!state || state === "dead") return;
    const sinceMs = Math.max(observed.steadySinceMs, this.#leadingSinceMs);
    const ageMs = (atMs: number): number =>
      atMs < sinceMs ? Number.POSITIVE_INFINITY : this.#clock.monotonicMs() - atMs;
    const reconcileEveryMs =
      this.#unsettled.has(nodeId) || state === "draining" ? RECONCILE_AFTER_MS : RECONCILE_ANYWAY_MS;
    const trusted = (): boolean => ageMs(observed.reconciledAtMs) < reconcileEveryMs;
    const { recorded } = observed;
    if (
      recorded?.state === state &&
      recorded.text === text &&
      trusted() &&
      ageMs(observed.agreedAtMs) < COMPARE_AFTER_MS
    )
      return;

    const expected = observed.checksum;
    const checksum = await directory.nodes.refresh(report, state === "draining");
    const startedMs = this.#clock.monotonicMs();
    observed.recorded = checksum === undefined ? undefined : { text, state };
    if (checksum === expected) observed.agreedAtMs = startedMs;
    const current = checksum !== undefined && observed.reconciledAtMs >= observed.steadySinceMs;
    // The checksums differ for a moment at every change, so it takes several heartbeats to count.
    if (
      observed.reconciling ||
      (current && trusted() && ageMs(Math.max(observed.agreedAtMs, observed.reconciledAtMs)) < RECONCILE_AFTER_MS)
    )
      return;
    if (this.#reconciling >= MAX_RECONCILING) return;
    this.#reconciling++;
    observed.reconciling = true;
    try {
      await reconcile(this.#fleet, nodeId, nodes.get(nodeId, report.address), this.#clock);
      // Redis may have been emptied meanwhile, and then lacks a part of what the node has.
      if (!current && (await directory.leader()) === this.#id && startedMs >= this.#leadingSinceMs) {
        await nodeRegistry.remember(report);
        await directory.nodes.record(observed.report ?? report, { draining: state === "draining" });
      }
      observed.reconciledAtMs = startedMs;
    } finally {
      observed.reconciling = false;
      this.#reconciling--;
    }
  }

  /** By a count and our own monotonic clock, so that no two hosts' clocks need agree. */
  async #checkLease({ id, state, renewals }: RegisteredNode, observed: Observed, unreachable: boolean): Promise<void> {
    if (observed.renewals?.count !== renewals)
      observed.renewals = { count: renewals, sinceMs: this.#clock.monotonicMs() };
    const sinceMs = Math.max(observed.renewals.sinceMs, this.#listeningSinceMs);
    const expired =
      unreachable && this.#forgetAfterMs !== undefined && this.#clock.monotonicMs() - sinceMs > this.#forgetAfterMs;
    if (state !== "dead") observed.cleanedUp = false;
    if (state === "dead" ? observed.cleanedUp : !expired) return;
    if (state !== "dead") this.#fleet.log.warn({ nodeId: id }, "node's lease has run out, so it is declared dead");
    await declareDead(this.#fleet, id, renewals);
    observed.cleanedUp = state === "dead";
  }

  #observedOf(nodeId: string): Observed {
    const observed = this.#observed.get(nodeId) ?? {
      heartbeatAtMs: -UNREACHABLE_AFTER_MS,
      steadySinceMs: 0,
      agreedAtMs: -1,
      reconciledAtMs: -1,
      reconciling: false,
    };
    this.#observed.set(nodeId, observed);
    return observed;
  }
}
