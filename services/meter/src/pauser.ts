import { hasCode } from "@kilnbox/errors";
import type { Fleet } from "@kilnbox/fleet";
import { SandboxReport } from "@kilnbox/model";
import { continueTrace, counter } from "@kilnbox/telemetry";
import { callOptions } from "@kilnbox/transport";

/** A node that hasn't answered by then is asked again. The first pause goes on there all the same. */
const PAUSE_TIMEOUT_MS = 60_000;
/** The ledger lags a pause, so it shows a sandbox as running for a moment longer. */
const ASK_AGAIN_AFTER_MS = 2000;

const paused = counter(
  "spend_limit_pauses",
  "Sandboxes that were paused for a spend limit, for want of credit, or by a suspension",
);

type Services = Pick<Fleet, "directory" | "nodes" | "log">;

/** As the ledger has it. */
interface RunningSandbox {
  resource_id: string;
  org_id: string;
  node_id: string;
}

/**
 * Pauses sandboxes that may not run on. Each has a call of its own, and none waits for another, so a node's capacity
 * bounds how many there are. It goes by the ledger and by nodes' heartbeats, so it works while Redis or the controller is down.
 */
export class Pauser {
  readonly #services: Services;
  readonly #addresses = new Map<string, string>();
  readonly #asked = new Set<string>();

  constructor(services: Services) {
    this.#services = services;
  }

  noteHeartbeat({ nodeId, address }: { nodeId: string; address: string }): void {
    this.#addresses.set(nodeId, address);
  }

  /** Call it for as long as the ledger shows them running. It skips those that it has just asked for. */
  pause(sandboxes: RunningSandbox[], reason: string): void {
    for (const sandbox of sandboxes) {
      const [key, address] = [`${sandbox.node_id}/${sandbox.resource_id}`, this.#addresses.get(sandbox.node_id)];
      if (!address || this.#asked.has(key)) continue;
      this.#asked.add(key);
      void this.#ask(sandbox, address, reason).then(() =>
        setTimeout(() => this.#asked.delete(key), ASK_AGAIN_AFTER_MS).unref(),
      );
    }
  }

  async #ask(
    { resource_id: id, org_id: orgId, node_id: nodeId }: RunningSandbox,
    address: string,
    reason: string,
  ): Promise<void> {
    const { directory, nodes, log } = this.#services;
    const trace = continueTrace();
    const fields = { sandboxId: id, orgId, nodeId, traceId: trace.traceId };
    try {
      const options = callOptions(trace, AbortSignal.timeout(PAUSE_TIMEOUT_MS));
      const request = {
        sandbox: { id, orgId },
        memory: true,
        suspendOnFailure: true,
        reason,
      };
      const report = SandboxReport.parse((await nodes.get(nodeId, address).pauseSandbox(request, options)).report);
      paused.inc();
      log.info({ ...fields, reason }, "sandbox paused by the meter");
      // Only to make the directory quick. The node's own event says the same.
      await directory.sandboxes.confirm(nodeId, report).catch(() => {});
    } catch (err) {
      // It has ended or moved since the ledger last heard of it.
      if (hasCode(err, "sandbox_not_found")) return;
      log.warn({ err, ...fields }, "a sandbox that may not run on could not be paused");
    }
  }
}
