import { messageOf } from "@kilnbox/errors";
import { type ConnectionOptions, Sandbox } from "@kilnbox/sdk";
import type { Where } from "../commands/find.ts";
import { type SandboxFlags, settingsFrom } from "../commands/sandbox-flags.ts";
import { connection } from "../connection.ts";
import { type RuntimeFlags, runtimeFlagsIn } from "../runtime-flags.ts";
import { EMULATION_NOTICE, say } from "../terminal.ts";

/** Reading output counts as activity, so this runs out only once the CLI has died. It is longer than the SDK keeps retrying. */
const ABANDONED_AFTER_MS = 15_000;

export interface Throwaways {
  connection: ConnectionOptions;
  use<T>(flags: SandboxFlags, work: (box: Sandbox) => Promise<T>): Promise<T>;
}

/** Sandboxes for one piece of work each, on a local cluster that is started if there is no other. */
export async function throwaways(where: Where & RuntimeFlags): Promise<Throwaways> {
  const given = runtimeFlagsIn(where);
  const { runtime, ...programs } = given;
  // The list is for a local cluster. One name is also a demand, which any cluster can meet or refuse.
  const [demanded] = runtime !== "auto" && runtime?.length === 1 ? runtime : [];
  if (process.env.KILNBOX_URL && (Object.keys(programs).length > 0 || (runtime && !demanded)))
    throw new Error("With KILNBOX_URL set, no cluster is started. Give --runtime one name, and no program's path.");
  let toldOfEmulation =
    !process.env.KILNBOX_URL && (await (await import("../cluster/up.ts")).startIfDown(where.dataDir, given));
  const options = await connection(where.dataDir);
  const lifecycle = {
    idleTimeoutMs: ABANDONED_AFTER_MS,
    onTimeout: "kill",
    pausedTtlMs: ABANDONED_AFTER_MS,
    failedTtlMs: 0,
  };
  return {
    connection: options,
    async use(flags, work) {
      const box = await Sandbox.create({ ...options, ...settingsFrom(flags), runtime: demanded, lifecycle });
      try {
        if (box.info.authority.acceleration === "emulated" && !toldOfEmulation) say(EMULATION_NOTICE);
        toldOfEmulation = true;
        return await work(box);
      } finally {
        await box
          .kill()
          .catch((error: unknown) => say(`sandbox ${box.id} will be killed once it is idle. ${messageOf(error)}`));
      }
    },
  };
}
