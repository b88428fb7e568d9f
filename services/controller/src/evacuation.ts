import { type Fleet, type RegisteredNode, relocate } from "@kilnbox/fleet";
import { compatibilityOf, isLive, runtimeOf, type SandboxSpec } from "@kilnbox/model";
import { continueTrace } from "@kilnbox/telemetry";
import { callOptions } from "@kilnbox/transport";
import type { Clock } from "./clock.ts";

const MOVES_AT_ONCE = 4;
const RETRY_AFTER_MS = 3000;
const RELEASE_TIMEOUT_MS = 30 * 60_000;

/** Moves all that is on draining and dead nodes to others. What has nowhere to go stays as it is, and is tried again. */
export class Evacuation {
  readonly #fleet: Fleet;
  readonly #clock: Clock;
  readonly #busy = new Set<string>();
  /** By node, for those that couldn't be emptied. */
  readonly #retryAtMs = new Map<string, number>();

  constructor(fleet: Fleet, clock: Clock) {
    this.#fleet = fleet;
    this.#clock = clock;
  }

  /** Settles when the moves that it began have ended, and never fails. The next round needn't wait for that. */
  async round(members: Map<string, RegisteredNode>): Promise<void> {
    for (const [id, atMs] of this.#retryAtMs) if (atMs <= this.#clock.monotonicMs()) this.#retryAtMs.delete(id);
    const due = [...members.values()].filter(
      ({ id, state }) => state !== "active" && !this.#busy.has(id) && !this.#retryAtMs.has(id),
    );
    await Promise.all(
      due.map(async (member) => {
        this.#busy.add(member.id);
        const emptied = await this.#empty(member).catch((err: unknown) =>
          this.#fleet.log.warn({ err, nodeId: member.id }, "a node could not be emptied"),
        );
        if (!emptied) this.#retryAtMs.set(member.id, this.#clock.monotonicMs() + RETRY_AFTER_MS);
        this.#busy.delete(member.id);
      }),
    );
  }

  /** Says whether all of it moved. */
  async #empty({ id: nodeId, state }: RegisteredNode): Promise<boolean> {
    const { directory, nodeRegistry, log } = this.#fleet;
    if (!(await directory.nodes.has(nodeId))) return true;
    const [sandboxes, snapshots] = [await directory.sandboxes.onNode(nodeId), await directory.snapshots.onNode(nodeId)];
    if (state === "dead" && sandboxes.length + snapshots.length === 0) await directory.nodes.remove(nodeId);
    const waiting = [
      ...sandboxes.flatMap(({ spec, status }) =>
        isLive(status) ? { id: spec.id, unstored: status.stored ? undefined : spec } : [],
      ),
      ...snapshots.map(({ id }) => ({ id, unstored: undefined })),
    ];
    let left = waiting.length;
    const work = async (): Promise<void> => {
      for (
        let next = waiting.shift();
        next && (await nodeRegistry.get(nodeId))?.state === state;
        next = waiting.shift()
      ) {
        const { id, unstored } = next;
        if (
          await this.#move(nodeId, id, unstored).catch((err: unknown) =>
            log.warn({ err, id, nodeId }, "it can't be moved yet"),
          )
        )
          left--;
      }
    };
    await Promise.all(Array.from({ length: MOVES_AT_ONCE }, work));
    return left === 0;
  }

  async #move(nodeId: string, id: string, unstored: SandboxSpec | undefined): Promise<boolean> {
    const { directory, nodes } = this.#fleet;
    if (unstored?.ephemeral) return false;
    const trace = continueTrace();
    const node = await directory.nodes.get(nodeId);
    if (unstored && node && !node.unreachable) {
      // First, so that one with nowhere to go isn't stopped for nothing.
      const source = {
        id,
        nodeId,
        pinned: false,
        affinity: 0,
        machine: compatibilityOf(node, runtimeOf(unstored)),
      };
      await directory.sandboxes.choose(unstored, { source, excluded: [nodeId], needsNoRoom: false });
      await nodes
        .get(nodeId, node.address)
        .release({ sandbox: unstored }, callOptions(trace, AbortSignal.timeout(RELEASE_TIMEOUT_MS)));
    }
    return relocate(this.#fleet, id, nodeId, { toRun: false, trace });
  }
}
