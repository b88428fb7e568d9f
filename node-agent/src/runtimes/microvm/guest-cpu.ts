import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { promisify } from "node:util";
import { canRestore, compatibilityKey } from "@kilnbox/model";
import { z } from "zod";
import type { Assets } from "../../host/assets.ts";
import type { Cache } from "../../host/cache.ts";
import { hostCpu } from "../../host/cpu.ts";

const TIMEOUT_MS = 180_000;
const Expansion = z.object({ return: z.object({ model: z.object({ props: z.record(z.string(), z.unknown()) }) }) });

/** What a guest runs on. It is recorded with the instance, and with saved memory. */
export const VmmState = z.object({
  /** The folder of the cache that has its VMM. For QEMU that is the toolchain. */
  runtime: z.string(),
  acceleration: z.enum(["kvm", "emulated"]),
  /** The host's, from /proc/cpuinfo. */
  cpu: z.object({ model: z.string(), flags: z.array(z.string()) }),
  /** Those of the CPU that the guest sees. The first release didn't record them. */
  features: z.array(z.string()).optional(),
});
export type VmmState = z.infer<typeof VmmState>;

/** Every CPU feature that QEMU knows, and whether a guest under this host's KVM sees it. */
export type GuestCpu = Map<string, boolean>;

/** /proc/cpuinfo won't do: much of it is the host kernel's own business, and changes when that is upgraded. */
export async function askGuestCpu(assets: Assets): Promise<GuestCpu> {
  const options = ["-machine", "none", "-accel", "kvm", "-nodefaults", "-display", "none", "-qmp", "stdio"];
  const [program = "", ...args] = assets.tool("qemu-system-x86_64", ...options);
  const running = promisify(execFile)(program, args, { timeout: TIMEOUT_MS });
  const model = { name: "host", props: { svm: false, vmx: false } };
  const commands = [
    { execute: "qmp_capabilities" },
    { execute: "query-cpu-model-expansion", arguments: { type: "static", model } },
    { execute: "quit" },
  ];
  running.child.stdin?.on("error", () => {}).write(commands.map((command) => JSON.stringify(command)).join("\n"));
  const { stdout } = await running;
  const [props] = stdout
    .trim()
    .split("\n")
    .flatMap((line) => Expansion.safeParse(JSON.parse(line)).data?.return.model.props ?? []);
  if (!props) throw new Error(`QEMU didn't list the features of its guests' CPU: ${stdout.slice(-500)}`);
  return new Map(Object.entries(props).flatMap(([name, value]) => (typeof value === "boolean" ? [[name, value]] : [])));
}

export function stateOf(runtime: string, acceleration: VmmState["acceleration"], guestCpu: GuestCpu): VmmState {
  const features = [...guestCpu].flatMap(([name, seen]) => (seen ? name : [])).sort();
  return { runtime, acceleration, cpu: hostCpu(), features };
}

export const compatibilityOf = ({ acceleration, cpu, features }: VmmState): string =>
  compatibilityKey(acceleration, cpu.model, features);

/** Why memory that was saved on one VMM can't be restored on this host's, if it can't. */
export function objectionTo(cache: Cache, saved: VmmState, own: VmmState, guestCpu: GuestCpu): string | undefined {
  if (!existsSync(cache.dirOf(saved.runtime)))
    return `the VMM that saved it, ${saved.runtime}, is no longer in the cache`;
  return cpuObjection(saved, own, guestCpu);
}

export function cpuObjection(saved: VmmState, own: VmmState, guestCpu: GuestCpu): string | undefined {
  if (saved.acceleration !== own.acceleration)
    return `it was saved with acceleration ${saved.acceleration}, and this node's is ${own.acceleration}`;
  if (saved.cpu.model !== own.cpu.model) return "it was saved on another CPU model";
  // The first release recorded only the host's flags. One of those counts if it has gone and is a feature that guests can see.
  const features =
    saved.features ??
    saved.cpu.flags
      .filter((flag) => !own.cpu.flags.includes(flag))
      .map((flag) => flag.replaceAll("_", "-"))
      .filter((name) => guestCpu.has(name));
  if (canRestore(compatibilityOf(own), compatibilityOf({ ...saved, features }))) return undefined;
  return `its guest has seen CPU features that this node lacks (${features.filter((name) => !guestCpu.get(name)).join(", ")})`;
}
