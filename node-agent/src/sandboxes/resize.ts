import { hasCode, ServiceError } from "@kilnbox/errors";
import { Undo } from "@kilnbox/errors/undo";
import {
  isSameMachine,
  newId,
  requireDiskFits,
  runtimeOf,
  type SandboxSpec,
  type Size,
  shapeKey,
} from "@kilnbox/model";
import type { Instance, NewInstance } from "../instances/instance.ts";
import { planRestore } from "../instances/plan.ts";
import { rebuildDisk } from "../instances/rebuild-disk.ts";
import { startInstance } from "../instances/start.ts";
import type { Runtime } from "../runtimes/runtime.ts";
import { type SandboxDetails, savedStateOf } from "../storage/records.ts";
import type { LocalState } from "../storage/saved-states.ts";
import { claim } from "./claim.ts";
import { resizedContext } from "./context.ts";
import { replaceInstance } from "./replace.ts";
import { resume } from "./resume.ts";
import type { Sandbox } from "./sandbox.ts";
import { slotOf } from "./state.ts";
import { wake } from "./suspend.ts";

export type ResizeRequest = Partial<Size> & { restart: boolean };

type Changes = Pick<SandboxDetails, "spec" | "context">;

const restartRequired = (): ServiceError =>
  new ServiceError(
    "restart_required",
    "The sandbox can take that size only by booting from its disk, which ends its processes. Repeat the request with restart: true.",
  );

/** On the host's kernel a size is only the limits of a cgroup. Less memory could end a process, so that takes a boot too. */
const changesLive = ({ capabilities }: Runtime, from: Size, to: Size): boolean =>
  isSameMachine(from, to) || (!capabilities.ownKernel && to.diskGb === from.diskGb && to.memoryMb >= from.memoryMb);

/** Leaves the sandbox running at its new size. If this fails, it has its old size, its disk and its processes. */
export async function resize(sandbox: Sandbox, request: ResizeRequest): Promise<void> {
  const { admission, runtimes, usage, log } = sandbox.services;
  const old = sandbox.spec.shape;
  const { cpu = old.cpu, memoryMb = old.memoryMb, diskGb = old.diskGb } = request;
  const shape = { ...old, cpu, memoryMb, diskGb };
  requireDiskFits(diskGb, old.diskGb);
  if (shapeKey(shape) === shapeKey(old)) return void (await resume(sandbox, { memory: true }));
  const runtime = runtimes.get(runtimeOf(sandbox.spec));
  const hasProcesses = sandbox.settled.phase !== "saved" || sandbox.details.memory === true;
  const live = hasProcesses && changesLive(runtime, old, shape);
  if (hasProcesses && !live && !request.restart) throw restartRequired();
  admission.requireRoom(shape, { inPlaceOf: slotOf(sandbox.settled) && old });
  // Even for a boot, since a guest's saved memory has writes that its disk lacks.
  const instance = hasProcesses ? await resume(sandbox, { memory: true }) : undefined;
  await sandbox.clearing;

  await using undo = new Undo(log);
  await claim(sandbox, undo);
  undo.defer(admission.exchange(shape, { inPlaceOf: instance && old }));
  const spec = { ...sandbox.spec, shape };
  const changes = { spec, context: resizedContext(sandbox.details.context, runtime, sandbox.spec, spec) };
  const done = live && instance && (await resizeLive(sandbox, instance, changes));
  if (!done && hasProcesses && !request.restart) throw restartRequired();
  if (!done) await restart(sandbox, instance, changes);
  undo.keep();
  usage.resized(sandbox.spec, old, sandbox.trace);
  sandbox.activity.touch();
  sandbox.announce();
}

async function setLimits({ slot, runtime, guest }: Instance, spec: SandboxSpec): Promise<void> {
  const { cpu, memoryMb } = spec.shape;
  if (!runtime.capabilities.ownKernel) {
    await slot.cgroup.limitMemory(runtime.limitsFor(spec).memoryMb);
    await guest.resize({ memoryMb, cpus: Math.ceil(cpu) });
  }
  await Promise.all([slot.cgroup.weigh(cpu), slot.cgroup.throttle(cpu)]);
}

/** False if the guest's agent is too old for it. */
async function resizeLive(sandbox: Sandbox, instance: Instance, changes: Changes): Promise<boolean> {
  const old = sandbox.spec;
  const isTooOld = (error: unknown): false => {
    if (!hasCode(error, "unsupported")) throw error;
    return false;
  };
  await using undo = new Undo(sandbox.services.log);
  undo.defer(() => setLimits(instance, old).catch(isTooOld));
  if ((await setLimits(instance, changes.spec).catch(isTooOld)) === false) return false;
  await sandbox.commit({ phase: "running", instance }, changes);
  undo.keep();
  return true;
}

/** The old guest stands still until the new one is recorded, and carries on if it isn't. */
async function restart(sandbox: Sandbox, old: Instance | undefined, changes: Changes): Promise<void> {
  const { savedStates, diskSpace, log } = sandbox.services;
  using _resuming = sandbox.during("resuming");
  await using undo = new Undo(log);
  if (old) undo.defer(() => wake(sandbox, old), "a guest that couldn't be resized is suspended");
  const name = newId("f");
  let instance: NewInstance;
  try {
    const options = { memory: false, carryOn: true };
    diskSpace.require(await old?.handle.bytesToSave(options));
    const saved = await old?.handle.save(old.guest, await savedStates.begin(name), options);
    const disk = await (saved
      ? savedStates.seal(name, saved.manifest, { durable: false })
      : savedStates.open(savedStateOf(sandbox.details), { memory: false }));
    instance = await boot(sandbox, disk, changes.spec);
  } finally {
    await savedStates.remove(name);
  }
  await replaceInstance(sandbox, instance, undo, { sameProcesses: false, changes, how: "restarted" });
}

async function boot({ services, details }: Sandbox, disk: LocalState, spec: SandboxSpec): Promise<NewInstance> {
  const { diskGb } = spec.shape;
  await using grown = diskGb > details.spec.shape.diskGb ? await rebuildDisk(services, disk, diskGb) : undefined;
  const plan = await planRestore(services, spec, grown ?? disk);
  return await startInstance(services, plan, { spec, identity: details.identity });
}
