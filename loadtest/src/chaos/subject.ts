import { hasCode, messageOf } from "@kilnbox/errors";
import type { Sandbox } from "@kilnbox/sdk";
import { isPassing, type Trial } from "./trial.ts";

const FOLDER = "/var/tmp";

let written = 0;

/** A sandbox, and what the fleet has promised of it. One caller uses it, one call at a time. */
export class Subject {
  readonly box: Sandbox;
  /** The files whose writes were acknowledged. */
  writes: Set<string>;
  /** Those of them that it had at a pause which the API called stored. */
  safe: Set<string> | undefined;
  /** Deleted, or ended for a good reason. */
  over = false;
  recoveredFrom: string | null = null;
  /** It may have been woken or stopped so many times, each of which the observer may have just missed. */
  changes = 1;
  readonly #trial: Trial;

  constructor(trial: Trial, box: Sandbox, writes: Iterable<string> = []) {
    this.#trial = trial;
    this.box = box;
    this.writes = new Set(writes);
  }

  async write(): Promise<void> {
    const name = `written-${++written}`;
    await this.#trial.call("write a file", async (options) => {
      if (written % 2 === 0) return this.box.files.write(`${FOLDER}/${name}`, name, options);
      const { exitCode, stderr } = await this.box.commands.run(`printf ${name} >${FOLDER}/${name}`, options);
      if (exitCode !== 0) throw new Error(`A command ended with ${exitCode}. ${stderr}`);
    });
    this.writes.add(name);
  }

  /** Also waits a little for the pause to be stored. */
  async pause(waitMs: number): Promise<void> {
    const trial = this.#trial;
    this.changes++;
    let info = await trial.call("pause", (options) => this.box.pause(options));
    for (const deadlineMs = performance.now() + waitMs; !info.stored && performance.now() < deadlineMs; ) {
      await trial.sleep(300);
      info = await trial.call("describe", (options) => this.box.refresh(options));
    }
    if (info.stored && info.recoveredFrom === this.recoveredFrom) this.safe = new Set(this.writes);
  }

  async delete(): Promise<void> {
    await this.#trial.insist("delete", (options) => this.box.kill(options));
    this.over = true;
  }

  /** It has every acknowledged write, or says that it has gone back to a pause, which only the loss of its node excuses. */
  async verify(): Promise<void> {
    const { box } = this;
    const { problems, observer } = this.#trial;
    const entries = await this.#trial.insist("list files", (options) => box.files.list(FOLDER, options));
    const found = new Set(entries.flatMap(({ name, sizeBytes }) => (sizeBytes === name.length ? name : [])));
    const { recoveredFrom } = await this.#trial.insist("describe", (options) => box.refresh(options));
    const wentBack = recoveredFrom !== this.recoveredFrom;
    if (wentBack && !observer.exposed.has(box.id))
      problems.add(`Sandbox ${box.id} went back, though its node wasn't lost.`);
    const missing = [...((wentBack ? this.safe : this.writes) ?? [])].filter((name) => !found.has(name));
    if (missing.length > 0) problems.add(`Sandbox ${box.id} has lost acknowledged writes: ${missing.join(", ")}.`);
    this.recoveredFrom = recoveredFrom;
    this.writes = new Set([...this.writes].filter((name) => found.has(name)));
    // The list may have been made just before it went back.
    if (wentBack) this.writes = new Set(this.safe);
  }

  /** Runs a step, and judges its failure. */
  async attempt(step: () => Promise<unknown>): Promise<void> {
    const { problems, observer, shot, signal } = this.#trial;
    const { id } = this.box;
    try {
      await step();
    } catch (error) {
      signal.throwIfAborted();
      if (isPassing(error)) return;
      const ended = hasCode(error, "not_running", "sandbox_failed", "sandbox_not_found");
      // A guest that is being destroyed may fail in any way, and the next call finds out what became of it.
      if (
        !ended &&
        (observer.exposed.has(id) || shot.has(id)) &&
        hasCode(error, "start_failed", "sandbox_unresponsive", "snapshot_not_found")
      )
        return;
      this.over = true;
      if (!ended || !(shot.has(id) || (observer.exposed.has(id) && !this.safe)))
        problems.add(`Sandbox ${id} ${ended ? "was lost" : "failed a call"}. ${messageOf(error)}`);
    }
  }
}
