import { ServiceError } from "@kilnbox/errors";
import type { EndedStatus, RunningStatus, SandboxSpec, SandboxStatus, Shape } from "@kilnbox/model";
import { continueTrace, type Logger, type Trace } from "@kilnbox/telemetry";
import type { Admission } from "./admission.ts";
import type { Guest } from "./channel/guest.ts";
import { Expiry } from "./expiry.ts";
import type { Instance } from "./instances.ts";
import { needsOwnKernel } from "./interpreters/interpreters.ts";
import type { Claim, Journal } from "./journal.ts";
import type { Plot } from "./plots.ts";

export interface Running extends Claim {
  plot: Plot;
  guest: Guest;
  expiry: Expiry;
}

type Entry =
  | { phase: "starting"; spec: SandboxSpec; started: Promise<RunningStatus> }
  | { phase: "running"; spec: SandboxSpec; running: Running }
  | { phase: "ending"; spec: SandboxSpec; status: EndedStatus; ended: Promise<void> };

export interface SandboxesOptions {
  /** The one organization that this node serves, if it is reserved. */
  orgId: string | undefined;
  journal: Journal;
  admission: Admission;
  /** From a pool if there is one. */
  obtain(shape: Shape): Promise<Instance>;
  announce(spec: SandboxSpec, status: SandboxStatus, trace: Trace): void;
  log: Logger;
}

/** The sandboxes on this node. The transitions of each are serial, and safe to repeat. */
export class Sandboxes {
  readonly #options: SandboxesOptions;
  readonly #entries = new Map<string, Entry>();
  #detached = false;

  constructor(options: SandboxesOptions) {
    this.#options = options;
  }

  async create(spec: SandboxSpec, env: Record<string, string>, trace: Trace): Promise<RunningStatus> {
    const { orgId, admission } = this.#options;
    if (orgId !== undefined && orgId !== spec.orgId) {
      throw new ServiceError("no_capacity", "This node is reserved for another organization. Retry shortly.");
    }
    const known = this.#entries.get(spec.id);
    if (known?.phase === "starting") return known.started;
    if (known) return this.running(spec).status;
    admission.admit(spec.shape);
    const started = this.#start(spec, env, trace);
    this.#entries.set(spec.id, { phase: "starting", spec, started });
    return started;
  }

  async #start(spec: SandboxSpec, env: Record<string, string>, trace: Trace): Promise<RunningStatus> {
    const { journal, admission, obtain, announce, log } = this.#options;
    let instance: Instance | undefined;
    try {
      instance = await obtain(spec.shape);
      const { plot, guest, image, start, acceleration } = instance;
      const context = {
        user: image.user,
        workdir: image.workdir,
        env: { ...image.env, KILNBOX_SANDBOX_ID: spec.id, ...env },
        ownKernel: needsOwnKernel(env),
      };
      const claim: Claim = { spec, status: { state: "running", start, acceleration }, context };
      await journal.recordClaim(plot.id, claim);
      this.#watch(claim, plot, guest);
      // After the answer has gone out, since the caller is waiting and the fleet isn't.
      setImmediate(() => announce(spec, claim.status, trace));
      return claim.status;
    } catch (err) {
      this.#entries.delete(spec.id);
      admission.charge(spec.shape, -1);
      await instance?.plot.release();
      if (err instanceof ServiceError && ["no_capacity", "placement_unmet", "image_not_found"].includes(err.code))
        throw err;
      log.error({ err, sandboxId: spec.id, traceId: trace.traceId }, "a sandbox failed to start");
      throw new ServiceError(
        "start_failed",
        `The sandbox failed to start. The node's log has the cause, under trace ${trace.traceId}.`,
      );
    }
  }

  /** Takes over a sandbox that an earlier agent left running. */
  adopt(claim: Claim, plot: Plot, guest: Guest): void {
    this.#options.admission.charge(claim.spec.shape, 1);
    this.#watch(claim, plot, guest);
  }

  #watch(claim: Claim, plot: Plot, guest: Guest): void {
    const { spec } = claim;
    const endItself = (status: EndedStatus): void => {
      if (this.#detached) return;
      this.#end(spec.id, status, continueTrace()).catch((err: unknown) => {
        this.#options.log.error({ err, sandboxId: spec.id }, "a sandbox could not be removed");
      });
    };
    const expiry = new Expiry(spec, (reason) => endItself({ state: "killed", reason }));
    this.#entries.set(spec.id, { phase: "running", spec, running: { ...claim, plot, guest, expiry } });
    void guest.channel.closed.then(({ message }) => endItself({ state: "failed", reason: message }));
  }

  running({ id, orgId }: { id: string; orgId: string }): Running {
    const entry = this.#entries.get(id);
    if (entry?.spec.orgId !== orgId)
      throw new ServiceError("not_running", `Sandbox ${id} has ended. Create a new one.`);
    switch (entry.phase) {
      case "running":
        return entry.running;
      case "starting":
        throw new ServiceError("not_ready", `Sandbox ${id} is starting. Retry shortly.`);
      case "ending":
        throw endedError(id, entry.status);
    }
  }

  async delete({ id, orgId }: { id: string; orgId: string }, trace: Trace): Promise<void> {
    const entry = this.#entries.get(id);
    if (entry?.spec.orgId !== orgId) return;
    if (entry.phase === "starting") await entry.started.catch(() => {});
    await this.#end(id, { state: "killed", reason: "It was deleted." }, trace);
  }

  async #end(id: string, status: EndedStatus, trace: Trace): Promise<void> {
    const entry = this.#entries.get(id);
    if (entry?.phase === "ending") return entry.ended;
    if (entry?.phase !== "running") return;
    const { spec, plot, guest, expiry } = entry.running;
    const { journal, admission, announce } = this.#options;
    const remove = async (): Promise<void> => {
      try {
        await journal.eraseClaim(plot.id);
        await plot.release();
      } finally {
        admission.charge(spec.shape, -1);
        announce(spec, status, trace);
        this.#entries.delete(id);
      }
    };
    expiry.stop();
    guest.channel.close(endedError(id, status));
    const ended = remove();
    this.#entries.set(id, { phase: "ending", spec, status, ended });
    return ended;
  }

  list(): { spec: SandboxSpec; status: SandboxStatus }[] {
    return [...this.#entries.values()].map((entry) => {
      if (entry.phase === "starting") return { spec: entry.spec, status: { state: "starting" } };
      return { spec: entry.spec, status: entry.phase === "running" ? entry.running.status : entry.status };
    });
  }

  /** Lets go of every sandbox and leaves it running, for the next agent. */
  detach(): void {
    this.#detached = true;
    for (const entry of this.#entries.values()) {
      if (entry.phase !== "running") continue;
      entry.running.expiry.stop();
      entry.running.guest.channel.close(
        new ServiceError("unavailable", "The sandbox's node is restarting. Retry shortly."),
      );
    }
  }
}

function endedError(id: string, { state, reason }: EndedStatus): ServiceError {
  return new ServiceError("not_running", `Sandbox ${id} is ${state}. ${reason}`);
}
