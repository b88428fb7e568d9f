import { setTimeout as sleep } from "node:timers/promises";
import { retryUpload } from "../host/retry.ts";
import { type Pause, savedStateOf } from "../storage/records.ts";
import { depart } from "./end.ts";
import { moved } from "./errors.ts";
import type { Sandbox } from "./sandbox.ts";
import { isPaused } from "./state.ts";
import { recordOf } from "./views.ts";

/** Many a pause is over sooner than this, and is then never uploaded. */
const SETTLE_MS = 1000;

type WithLock = (work: () => Promise<void>) => Promise<void>;

/** Copies each pause of one sandbox to the store, in the background, and gives up on it as soon as the sandbox wakes. */
export class Uploader {
  readonly #sandbox: Sandbox;
  #working: AbortController | undefined;
  #stopped = false;

  constructor(sandbox: Sandbox) {
    this.#sandbox = sandbox;
    sandbox.events.on("changed", () => this.#follow());
    // An offer that is under way may have been made before the catalogue was claimed, so it doesn't count.
    sandbox.events.on("claimFailed", () => this.#giveUp());
    this.#follow();
  }

  /** For a caller that has the sandbox's lock. */
  uploadNow(): Promise<void> {
    this.#giveUp();
    this.#working = new AbortController();
    return this.#upload(this.#working.signal, (work) => work()).finally(() => {
      this.#working = undefined;
      this.#follow();
    });
  }

  stop(): void {
    this.#stopped = true;
    this.#giveUp();
  }

  get #wanted(): boolean {
    const { state, spec } = this.#sandbox;
    return !this.#stopped && !spec.ephemeral && isPaused(state) && !state.pause.stored;
  }

  #giveUp(): void {
    this.#working?.abort();
    this.#working = undefined;
  }

  #follow(): void {
    if (!this.#wanted) this.#giveUp();
    if (!this.#wanted || this.#working) return;
    this.#working = new AbortController();
    const [sandbox, { signal }] = [this.#sandbox, this.#working];
    const upload = (): Promise<void> => this.#upload(signal, (work) => sandbox.locked(undefined, work));
    sleep(SETTLE_MS, undefined, { signal }).then(
      () => retryUpload({ log: sandbox.services.log, id: sandbox.spec.id, signal }, upload),
      () => {},
    );
  }

  async #upload(signal: AbortSignal, withLock: WithLock): Promise<void> {
    const sandbox = this.#sandbox;
    const [{ remoteStore }, { id, orgId }] = [sandbox.services, sandbox.spec];
    const mark = (flags: Partial<Pause>, ifVersion?: number): Promise<void> =>
      withLock(async () => {
        signal.throwIfAborted();
        const { state, details } = sandbox;
        if (!isPaused(state) || (ifVersion ?? details.version) !== details.version) return;
        await sandbox.commit({ ...state, pause: { ...state.pause, ...flags } });
        sandbox.announce();
      });
    while (this.#wanted) {
      // A container's disk is written to as it is unmounted.
      await sandbox.clearing;
      const frozen = sandbox.state.phase === "frozen";
      const upload = await remoteStore.upload(orgId, savedStateOf(sandbox.details), { frozen, signal });
      // Before the offer, since its answer may be lost.
      await mark({ offered: true });
      signal.throwIfAborted();
      const { details, settled, report } = sandbox;
      const { epoch, version } = details;
      const about = { id, kind: "sandbox", orgId, epoch, version, report: JSON.stringify(report) } as const;
      if (!(await remoteStore.offer(about, recordOf(details, settled), upload))) {
        await withLock(() => depart(sandbox));
        throw moved(id);
      }
      await mark({ stored: true }, version);
    }
  }
}
