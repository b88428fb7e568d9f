import { hasCode, messageOf, ServiceError } from "@kilnbox/errors";
import type { Sandbox } from "@kilnbox/sdk";
import { Setting } from "./setting.ts";
import type { Trial } from "./trial.ts";

const FOLDER = "/var/tmp";
/** What a command says when a full host disk has stopped a file system that the host mounts. */
const STOPPED_DISK = /Input\/output error|Read-only file system|No space left on device/;

let written = 0;
let changed = 0;

/** A sandbox, and what the fleet has promised of it. One caller uses it, one call at a time. */
export class TrackedSandbox {
  readonly box: Sandbox;
  /** The files whose writes were acknowledged. */
  writes: Set<string>;
  /** Those of them that it had at a pause which the API called stored. */
  safe: Set<string> | undefined;
  /** Deleted, or ended for a good reason. */
  ended = false;
  recoveredFrom: string | null = null;
  /** It may have been woken or stopped so many times, each of which the observer may have just missed. */
  changes = 1;
  readonly #trial: Trial;
  readonly #egress = new Setting();
  readonly #label = new Setting();

  constructor(trial: Trial, box: Sandbox, writes: Iterable<string> = []) {
    this.#trial = trial;
    this.box = box;
    this.writes = new Set(writes);
  }

  /** Any other sandbox has a disk that the host mounts. */
  get isMicrovm(): boolean {
    return this.box.info.authority.isolation === "microvm";
  }

  async write(): Promise<void> {
    const name = `written-${++written}`;
    await this.#trial.call("write a file", async (options) => {
      if (written % 2 === 0) return this.box.files.write(`${FOLDER}/${name}`, name, options);
      // A full host disk can cost any other its memory, and with it what a command hasn't synced.
      const sync = this.isMicrovm ? "" : ` && sync ${FOLDER}/${name}`;
      const { exitCode, stderr } = await this.box.commands.run(`printf ${name} >${FOLDER}/${name}${sync}`, options);
      if (exitCode === 0) return;
      const message = `A command ended with ${exitCode}. ${stderr}`;
      // The trial excuses this code only while a host's disk is full.
      throw !this.isMicrovm && STOPPED_DISK.test(stderr)
        ? new ServiceError("host_disk_full", message)
        : new Error(message);
    });
    this.writes.add(name);
  }

  /** Runs a command that is safe to repeat and must succeed, and gives its output. */
  async run(line: string): Promise<string> {
    const result = await this.#trial.callWithRetries("run a command", (options) =>
      this.box.commands.run(line, options),
    );
    if (result.exitCode !== 0) throw new Error(`A command ended with ${result.exitCode}. ${result.stderr}`);
    return result.stdout;
  }

  changeEgress(): Promise<void> {
    const rule = `change-${++changed}.test`;
    return this.#egress.change(rule, () =>
      this.#trial.call("change egress", (options) => this.box.setEgress({ allow: [rule], ...options })),
    );
  }

  changeLabel(): Promise<void> {
    const change = String(++changed);
    return this.#label.change(change, () =>
      this.#trial.call("change a label", (options) => this.box.update({ metadata: { change }, ...options })),
    );
  }

  /** Drops its memory, so that what is read afterwards comes from its disk. */
  async bootFromDisk(): Promise<void> {
    this.changes++;
    await this.#trial.callWithRetries("pause", (options) => this.box.pause({ memory: false, ...options }));
    await this.#trial.callWithRetries("resume", (options) => this.box.resume({ memory: false, ...options }));
  }

  /** Also waits a little for the pause to be stored. */
  async pause(waitMs: number, how: { memory?: boolean } = {}): Promise<void> {
    const trial = this.#trial;
    this.changes++;
    let info = await trial.call("pause", (options) => this.box.pause({ ...how, ...options }));
    for (const deadlineMs = performance.now() + waitMs; !info.stored && performance.now() < deadlineMs; ) {
      await trial.sleep(300);
      info = await trial.call("describe", (options) => this.box.refresh(options));
    }
    if (info.stored && info.recoveredFrom === this.recoveredFrom) this.safe = new Set(this.writes);
  }

  async delete(): Promise<void> {
    await this.#trial.callWithRetries("delete", (options) => this.box.kill(options));
    this.ended = true;
  }

  /** It has every acknowledged write and setting, or says that it has gone back to a pause, which only a lost node excuses. */
  async verify(): Promise<void> {
    const { box } = this;
    const { problems, observer } = this.#trial;
    const entries = await this.#trial.callWithRetries("list files", (options) => box.files.list(FOLDER, options));
    const found = new Set(entries.flatMap(({ name, sizeBytes }) => (sizeBytes === name.length ? name : [])));
    const { recoveredFrom, egress, metadata } = await this.#trial.callWithRetries("describe", (options) =>
      box.refresh(options),
    );
    const wentBack = recoveredFrom !== this.recoveredFrom;
    if (wentBack && !observer.onLostNode.has(box.id))
      problems.add(`Sandbox ${box.id} went back, though its node wasn't lost.`);
    const missing = [...((wentBack ? this.safe : this.writes) ?? [])].filter((name) => !found.has(name));
    if (missing.length > 0) problems.add(`Sandbox ${box.id} has lost acknowledged writes: ${missing.join(", ")}.`);
    if (wentBack) for (const setting of [this.#egress, this.#label]) setting.forget();
    for (const lost of [this.#egress.lost(egress.allow?.[0]), this.#label.lost(metadata.change)])
      if (lost) problems.add(`Sandbox ${box.id} has lost an acknowledged change of its settings: ${lost}.`);
    this.recoveredFrom = recoveredFrom;
    this.writes = new Set([...this.writes].filter((name) => found.has(name)));
    // The list may have been made just before it went back.
    if (wentBack) this.writes = new Set(this.safe);
  }

  /** Runs a step, and judges its failure. */
  async attempt(step: () => Promise<unknown>): Promise<void> {
    const { problems, observer, killedGuests, signal } = this.#trial;
    const { id } = this.box;
    try {
      await step();
    } catch (error) {
      signal.throwIfAborted();
      if (this.#trial.isTransient(error)) return;
      const ended = hasCode(error, "not_running", "sandbox_failed", "sandbox_not_found");
      // A guest that is being destroyed may fail in any way, and the next call finds out what became of it.
      if (
        !ended &&
        (observer.onLostNode.has(id) || killedGuests.has(id)) &&
        hasCode(error, "start_failed", "sandbox_unresponsive", "snapshot_not_found")
      )
        return;
      this.ended = true;
      if (!ended || !(killedGuests.has(id) || (observer.onLostNode.has(id) && !this.safe)))
        problems.add(`Sandbox ${id} ${ended ? "was lost" : "failed a call"}. ${messageOf(error)}`);
    }
  }
}
