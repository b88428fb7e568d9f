import { createHash } from "node:crypto";
import { hasCode } from "@kilnbox/errors";
import { type Sandbox, Snapshots, type StartOptions } from "@kilnbox/sdk";
import type { Command } from "commander";
import { type SignalRelay, write } from "../attach.ts";
import type { Where } from "../commands/find.ts";
import type { SandboxFlags } from "../commands/sandbox-flags.ts";
import type { RuntimeFlags } from "../runtime-flags.ts";
import { say } from "../terminal.ts";
import { throwaways } from "./throwaways.ts";
import { copyIn, WORKSPACE, type WorkingTree, workingTree } from "./working-tree.ts";

export interface JobFlags extends SandboxFlags, Where, RuntimeFlags {
  copy?: string;
  setup?: string;
  cacheKey?: string;
  workdir?: string;
  user?: string;
}

export interface Job {
  box: Sandbox;
  tree?: WorkingTree;
  cwd?: string;
  /** What was copied in. */
  files: string[];
}

export const withJobFlags = (command: Command): Command =>
  command
    .option("--copy <dir>", `run in a copy of this folder, in ${WORKSPACE}, without what git ignores`)
    .option("--setup <line>", "a shell line to run first, such as `npm ci`")
    .option(
      "--cache-key <key>",
      "keep what --setup leaves as a snapshot, and start from it whenever this key is given",
    );

class SetupFailed extends Error {
  readonly exitCode: number;

  constructor(exitCode: number) {
    super(`the set-up command exited with ${exitCode}.`);
    this.exitCode = exitCode;
  }
}

/** Its output goes to stderr, so that stdout is the job's alone. */
async function runSetup(box: Sandbox, line: string, options: StartOptions): Promise<void> {
  const setup = await box.commands.start(line, { ...options, backpressure: true });
  for await (const event of setup.output({ signal: options.signal })) {
    if ("data" in event) await write(process.stderr, event.data);
    else if (event.type === "exit" && event.exit.exitCode !== 0) throw new SetupFailed(event.exit.exitCode);
  }
}

/** Whatever a sandbox inherits from a snapshot is part of the snapshot's name. */
function cacheName(flags: JobFlags, key: string): string {
  const { setup, image, fromSnapshot, isolation, runtime, cpu, memoryMb, diskGb, allow, secret, user, workdir } = flags;
  const rest = [flags.copy !== undefined, flags.desktop, flags.nestedVirtualization, flags.requireKvm];
  const all = [
    key,
    setup,
    image,
    fromSnapshot,
    isolation,
    runtime,
    cpu,
    memoryMb,
    diskGb,
    allow,
    secret,
    user,
    workdir,
    rest,
  ];
  const digest = createHash("sha256").update(JSON.stringify(all)).digest("hex");
  return `cache-${key.replace(/[^\w.-]+/g, "-").slice(0, 40)}-${digest.slice(0, 16)}`;
}

const REMOVE_LISTED = 'xargs -0 -a "$0" rm -df -- 2>/dev/null; rm "$0"';

/** The snapshot has nothing that is this job's alone: not its files, which a later tree may lack, nor its variables or labels. */
async function keepAs(name: string, box: Sandbox, copied: string[], { signal, cwd }: StartOptions): Promise<void> {
  const list = "/tmp/kilnbox-copied";
  await box.files.write(list, copied.reverse().join("\0"), { signal, user: "root" });
  await box.commands.run(["sh", "-c", REMOVE_LISTED, list], { signal, cwd, user: "root" });
  await box.update({ metadata: Object.fromEntries(Object.keys(box.info.metadata).map((key) => [key, null])), signal });
  await box.snapshot({ name, signal }).catch((error: unknown) => {
    // Another job with this key was quicker.
    if (!hasCode(error, "name_taken")) throw error;
  });
}

/** Prepares a new sandbox as the flags say, gives it to `work`, and deletes it. A signal before then ends the job. */
export async function withJob(flags: JobFlags, signals: SignalRelay, work: (job: Job) => Promise<void>): Promise<void> {
  const { setup, cacheKey, user } = flags;
  if (cacheKey !== undefined && !(cacheKey && setup))
    throw new Error("--cache-key keeps what --setup leaves. Give a key that isn't empty, and give --setup.");
  const tree = flags.copy === undefined ? undefined : await workingTree(flags.copy);
  const cwd = flags.workdir ?? (tree && WORKSPACE);
  const sandboxes = await throwaways(flags);
  const { signal } = signals.listen();
  const options = { cwd, user, signal, env: { ...flags.envFile, ...flags.env } };
  async function prepare(box: Sandbox, line = setup): Promise<string[]> {
    const files = tree && cwd ? await copyIn(box, tree, cwd, { user, signal }) : [];
    if (line) await runSetup(box, line, options);
    return files;
  }
  try {
    const cache = cacheKey && cacheName(flags, cacheKey);
    if (cache) {
      const isKept = await new Snapshots(sandboxes.connection).get(cache, { signal }).catch((error: unknown) => {
        if (!hasCode(error, "snapshot_not_found")) throw error;
      });
      say(isKept ? `starting from the snapshot ${cache}.` : `running the set-up, to keep it as the snapshot ${cache}.`);
      const plain = { ...flags, name: undefined, env: undefined, envFile: undefined };
      if (!isKept) await sandboxes.use(plain, async (box) => keepAs(cache, box, await prepare(box), options));
    }
    const fromCache = cache && { fromSnapshot: cache, image: undefined, desktop: undefined, diskOnly: undefined };
    await sandboxes.use({ ...flags, ...fromCache }, async (box) =>
      work({ box, tree, cwd, files: await prepare(box, cache ? "" : setup) }),
    );
  } catch (error) {
    if (error instanceof SetupFailed) say(error.message);
    else if (!signals.interruption) throw error;
    process.exitCode = signals.interruption ?? (error instanceof SetupFailed ? error.exitCode : undefined);
  }
}
