import { messageOf } from "@kilnbox/errors";
import { Undo } from "@kilnbox/errors/undo";
import { type Mount, type SandboxSpec, TIERS } from "@kilnbox/model";
import { Channel } from "../guest-client/channel.ts";
import { Guest, type Identity, newIdentity } from "../guest-client/guest.ts";
import { trustInBrowser } from "../images/desktop.ts";
import { startPrograms, startsPrograms } from "../images/image-programs.ts";
import { CERTIFICATE_FILE } from "../network/egress/authority.ts";
import { basisOf, type Created } from "../runtimes/runtime.ts";
import type { Slot } from "../slots/slots.ts";
import { pinnedIn } from "../storage/manifest.ts";
import type { NewInstance } from "./instance.ts";
import type { StartPlan } from "./plan.ts";
import { retryRefusedWrites } from "./refused-writes.ts";
import type { StartServices } from "./services.ts";

/** The CPU weight of a guest that is being made for a pool, where a sandbox of one vCPU has 1. */
const REFILL_SHARE = 0.05;
const EXIT_TIMEOUT_MS = 10_000;

/** The sandbox that an instance is for. */
export interface Owner {
  spec: SandboxSpec;
  /** Without one, the guest gets a new identity. */
  identity?: Identity;
  /** For a copy of another sandbox: the variables that differ. */
  env?: Record<string, string>;
}

/**
 * The one start sequence, for a create, a resume, a fork, a revert and a pool. With no owner the instance is a warm one, which
 * `assignInstance` finishes later. A tenant's code never runs while its guest has a link and no egress policy.
 */
export function startInstance(services: StartServices, plan: StartPlan, owner?: Owner): Promise<NewInstance> {
  return explained(services, startSequence(services, plan, owner));
}

/** Makes a warm instance a sandbox's, or removes it. In the usual case no program is run and the guest isn't asked. */
export function assignInstance(services: StartServices, warm: NewInstance, owner: Owner): Promise<NewInstance> {
  return explained(services, assign(services, warm, owner));
}

const explained = ({ diskSpace }: StartServices, starting: Promise<NewInstance>): Promise<NewInstance> =>
  starting.catch((error: unknown) => Promise.reject(diskSpace.explainStart(error)));

async function startSequence(services: StartServices, plan: StartPlan, owner?: Owner): Promise<NewInstance> {
  const { host, slots, queue, closing } = services;
  const { runtime, acceleration, hardware, image, source } = plan;
  const { isolation, cpu } = hardware.shape;
  const online = TIERS[isolation].network;
  const memory = source.kind === "saved" ? source.manifest.memory : undefined;
  const programsRunning = source.kind === "template" ? source.template.programsRunning : memory !== undefined;
  // An image's own programs get ready with no network, and a warm copy of a tenant's guest has no policy yet.
  const suspended = source.kind === "template" ? programsRunning || startsPrograms(image) : !owner;

  using _pinned = host.pins.hold(pinnedIn(basisOf(source)));
  using _place = owner && (await queue.enter(owner.spec.orgId, closing));
  await using undo = new Undo(host.log);

  // 1. The slot.
  const slot = await slots.acquire({ limits: runtime.limitsFor(hardware), online });
  undo.defer(() => slot.release(), "a slot is left for the next agent to remove");
  if (!owner) await slot.cgroup.weigh(REFILL_SHARE);

  // 2. The guest's process and network namespace.
  const identity = owner?.identity ?? newIdentity(slot.id);
  const created = await runtime.create(slot, { hardware, image, source, hostname: identity.hostname });
  const { handle } = created;
  using retrying = retryRefusedWrites(runtime, handle);
  const link = (): Promise<void> => slot.attachNetwork(handle.record.pid, { router: runtime.capabilities.routed });

  // 3. The policy and then the link, while the guest starts. Its programs stand still until the handshake.
  const joinNetwork = async (): Promise<void> => {
    if (owner) await services.egress.apply(slot, owner.spec, { fresh: true, pid: handle.record.pid });
    await link();
  };
  const steps = [slot.recordInstance(runtime.name, handle.record), ...(suspended ? [] : [joinNetwork()])];
  const guest = await runGuest(slot, created, steps, { midFrame: memory?.unfinished?.frame === true });

  // 4. The handshake. A guest's first is many times slower than its second, so one that is to wait rehearses it.
  const awake = await guest.handshake({
    ...identity,
    offline: !online,
    restored: programsRunning,
    disconnect: memory?.unfinished?.connections,
    ...(suspended ? { rehearsal: true } : { env: owner?.env }),
  });
  const start = !owner ? "pool" : source.kind === "template" ? source.template.start : memory ? "snapshot" : "boot";
  const facts = { identity, acceleration, start, image, memory: memory !== undefined, suspended, awake } as const;
  const instance = { slot, runtime, handle, guest, ...facts };

  // 5. What runs in the guest before its user's first call.
  if (owner && !suspended) await furnish(services, instance, owner);
  if (!programsRunning) await startImagePrograms(instance, plan);
  if (suspended) {
    retrying?.[Symbol.dispose]();
    await handle.suspend();
    await link();
  } else if (!owner) await warmUp(instance);

  // 6. The CPU limit comes last, so that a sandbox with a tenth of a CPU doesn't take ten times as long to start.
  await Promise.all([slot.cgroup.weigh(cpu), slot.cgroup.throttle(cpu)]);
  undo.keep();
  return owner && suspended ? assign(services, instance, owner) : instance;
}

async function assign(services: StartServices, warm: NewInstance, owner: Owner): Promise<NewInstance> {
  const { slot, handle, guest } = warm;
  await using undo = new Undo(services.host.log);
  undo.defer(() => slot.release(), "a slot is left for the next agent to remove");
  await services.egress.apply(slot, owner.spec, { fresh: true, pid: handle.record.pid });
  using _retrying = retryRefusedWrites(warm.runtime, handle);
  if (warm.suspended) await handle.resume();
  const awake = warm.suspended ? await guest.handshake({ env: owner.env }) : warm.awake;
  await furnish(services, warm, owner);
  undo.keep();
  return { ...warm, suspended: false, awake };
}

/** Starts a created guest while the other steps are under way, and gives it once all are done. */
async function runGuest(
  slot: Slot,
  { handle, start, setup }: Created,
  otherSteps: Promise<void>[],
  { midFrame }: { midFrame: boolean },
): Promise<Guest> {
  const others = Promise.allSettled(otherSteps);
  try {
    // Connected first, as it was when the guest was saved, so that the guest sees no change.
    const stream = await handle.connect();
    await start();
    for (const result of await others) if (result.status === "rejected") throw result.reason;
    const guest = new Guest(new Channel(stream, { resume: midFrame }));
    if (setup) await guest.setup(setup.request, setup.timeoutMs ? { timeoutMs: setup.timeoutMs } : {});
    return guest;
  } catch (cause) {
    // A link that appeared after the slot's release would be no one's to remove.
    await others;
    // What the runtime's program printed is known only once it has ended.
    await slot.release();
    const output = await handle.exited(AbortSignal.timeout(EXIT_TIMEOUT_MS));
    throw output ? new Error(`The guest didn't start: ${messageOf(cause)} ${output}`, { cause }) : cause;
  }
}

/** Saved memory has its volumes mounted. A sandbox that keeps its identity and is no copy already trusts the proxy. */
async function furnish(
  { authority, images }: StartServices,
  { guest, memory, image }: NewInstance,
  owner: Owner,
): Promise<void> {
  const { spec, identity, env } = owner;
  const withLayers = async (mount: Mount): Promise<Mount & { layers?: number[] }> =>
    mount.image ? { ...mount, layers: (await images.get(mount.image)).layerBytes } : mount;
  if (!memory) await guest.mount(await Promise.all(spec.volumes.map(withLayers)));
  if (spec.secrets.length === 0 || (identity && !env)) return;
  await authority.installIn(guest);
  if (image.desktop) await trustInBrowser(guest, image, CERTIFICATE_FILE);
}

async function startImagePrograms({ guest, image, runtime }: NewInstance, { source }: StartPlan): Promise<void> {
  await startPrograms(guest, image, { init: runtime.capabilities.bootsLinux }).catch((error: unknown) => {
    // A saved disk's user may have broken what the image starts, and must still be able to get at the disk.
    if (source.kind === "template") throw error;
  });
}

/** A guest's first command is several times slower than its second, so a warm instance gets that over with. */
async function warmUp({ guest, image }: NewInstance): Promise<void> {
  await guest.processes.warmUp(["bash", "-c", "/bin/true"], image.env);
  await guest.code.warmUp(image);
}
