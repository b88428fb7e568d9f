import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { readFile, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Assets } from "@kilnbox/node-agent/host";
import { mountedImage, scratch } from "./baselines.ts";
import { timeMs } from "./statistics.ts";

const NAME = "baseline";

/** runsc with nothing of Kilnbox's around it: the configuration that `runsc spec` writes, on the base image, with its own overlay. */
export class BareRunsc implements AsyncDisposable {
  readonly #argv: string[];
  readonly #dir: string;
  readonly #root: string;
  readonly #undo: AsyncDisposable;

  private constructor(program: string, dir: string, root: string, undo: AsyncDisposable) {
    const helpers = existsSync(join(dirname(program), "gvisor-bin"));
    this.#argv = [
      program,
      `--root=${dir}/state`,
      `--overlay2=root:dir=${dir}`,
      // Both save it time, and keep it from leaving a cgroup or a mount on the host.
      "--ignore-cgroups",
      "--gofer-network-namespace=host",
      ...(helpers ? [] : ["--sidecar-usage-policy=LEGACY_DEPRECATED_SLOW_EMBEDDED_FALLBACK"]),
    ];
    [this.#dir, this.#root, this.#undo] = [dir, root, undo];
  }

  static async open(assets: Assets, program: string): Promise<BareRunsc> {
    const [work, image] = [await scratch(assets), await mountedImage(assets)];
    const undo = {
      async [Symbol.asyncDispose](): Promise<void> {
        await using _work = work;
        await using _image = image;
      },
    };
    return new BareRunsc(program, work.dir, image.dir, undo);
  }

  /** Sets what the next sandbox runs. */
  async configure(argv: string[]): Promise<void> {
    const file = join(this.#dir, "config.json");
    await rm(file, { force: true });
    await this.#run("spec", "--", ...argv);
    await writeFile(file, JSON.stringify({ ...JSON.parse(await readFile(file, "utf8")), root: { path: this.#root } }));
  }

  runMs(): Promise<number> {
    return timeMs(() => this.#run("run", NAME));
  }

  /** Starts a sandbox, and waits until its program has made the file /ready. */
  async start(signal: AbortSignal): Promise<void> {
    await this.#run("run", "--detach", NAME);
    while (!(await this.#run("exec", NAME, "test", "-e", "/ready").catch(() => false)))
      await sleep(200, undefined, { signal });
  }

  async checkpointMs(): Promise<number> {
    await rm(join(this.#dir, "image"), { recursive: true, force: true });
    const ms = await timeMs(() =>
      this.#run("checkpoint", "--image-path=image", "--compression=none", "--direct", NAME),
    );
    await this.delete();
    return ms;
  }

  restoreMs(): Promise<number> {
    return timeMs(() => this.#run("restore", "--detach", "--image-path=image", NAME));
  }

  async delete(): Promise<void> {
    await this.#run("delete", "--force", NAME);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await using _undo = this.#undo;
    await this.delete();
  }

  async #run(...args: string[]): Promise<true> {
    const [program = "", ...flags] = this.#argv;
    const [code] = await once(spawn(program, [...flags, ...args], { cwd: this.#dir, stdio: "ignore" }), "exit");
    if (code !== 0) throw new Error(`The baseline \`runsc ${args[0]}\` ended with ${code}.`);
    return true;
  }
}
