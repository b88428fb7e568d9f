import type { Instance } from "../instances/instance.ts";
import { fail } from "./end.ts";
import { restarting } from "./errors.ts";
import type { Sandbox } from "./sandbox.ts";
import { settledOf } from "./state.ts";
import { wake } from "./suspend.ts";
import { LifecycleTimer } from "./timer.ts";
import { Uploader } from "./uploader.ts";

/** A VMM closes its channel a moment before it is gone. */
const EXIT_SHOWS_MS = 2000;

/** Does for one sandbox what no call asks for: it keeps its timers, uploads its pauses, and ends it if its guest dies. */
export class Supervisor {
  readonly sandbox: Sandbox;
  readonly uploader: Uploader;
  readonly #timer: LifecycleTimer;

  /** `awake` comes from a new guest's handshake. Without it, an earlier agent left the guest, perhaps suspended. */
  constructor(sandbox: Sandbox, awake: string[] | undefined) {
    this.sandbox = sandbox;
    this.uploader = new Uploader(sandbox);
    this.#timer = new LifecycleTimer(sandbox);
    sandbox.events.on("running", (instance) => this.#watch(instance));
    const { instance } = sandbox;
    if (!instance) return;
    this.#watch(instance);
    if (awake) sandbox.activity.outlast(instance.guest, awake);
    else this.#inBackground(() => wake(sandbox, instance));
  }

  /** Lets go of the sandbox once its transition is over, and leaves it as it is for the next agent. */
  detach(): Promise<void> {
    const { sandbox } = this;
    sandbox.detached = true;
    this.#timer.stop();
    this.uploader.stop();
    sandbox.leaving.abort();
    return sandbox.locked(undefined, async () => sandbox.hangUp(settledOf(sandbox.state), restarting()));
  }

  #watch(instance: Instance): void {
    const { sandbox } = this;
    sandbox.activity.touch();
    void instance.guest.channel.closed.then(({ message }) =>
      this.#inBackground(async () => {
        if (sandbox.instance !== instance) return;
        const { slot, handle } = instance;
        const stillRuns = await slot.whenEnded(handle.record.pid, AbortSignal.timeout(EXIT_SHOWS_MS)).then(
          () => false,
          () => true,
        );
        await fail(sandbox, slot, { reason: message, stillRuns });
      }),
    );
  }

  #inBackground(work: () => Promise<void>): void {
    const { sandbox } = this;
    sandbox
      .locked(undefined, async () => (sandbox.detached ? undefined : work()))
      .catch((err: unknown) =>
        sandbox.services.log.error({ err, sandboxId: sandbox.spec.id }, "a sandbox's upkeep failed"),
      );
  }
}
