import { ServiceError } from "@kilnbox/errors";
import { Undo } from "@kilnbox/errors/undo";
import { applySettings, LIMITS, type SandboxSpec, type SettingsPatch } from "@kilnbox/model";
import type { Context, Pause } from "../storage/records.ts";
import { claim } from "./claim.ts";
import { patchedContext } from "./context.ts";
import type { Sandbox } from "./sandbox.ts";
import { isPaused, settledOf, slotOf } from "./state.ts";
import { suspend, UNREACHABLE } from "./suspend.ts";

/** For what must go with the sandbox if it moves. The claim keeps the catalogue's copy from moving until it has the change. */
export async function changeSettings(
  sandbox: Sandbox,
  changes: Partial<SandboxSpec>,
  { pause, context = sandbox.details.context }: { pause?: Partial<Pause>; context?: Context } = {},
): Promise<void> {
  await using undo = new Undo(sandbox.services.log);
  await claim(sandbox, undo);
  const state = sandbox.settled;
  const next = isPaused(state) ? { ...state, pause: { ...state.pause, ...pause, stored: false } } : state;
  await sandbox.commit(next, { spec: { ...sandbox.spec, ...changes }, context });
  undo.keep();
  sandbox.announce();
}

export async function update(sandbox: Sandbox, patch: SettingsPatch): Promise<void> {
  // A new idle timeout counts from now.
  if (patch.lifecycle?.idleTimeoutMs !== undefined) sandbox.activity.touch();
  const { spec, context } = sandbox.details;
  const { name = spec.name, deadline = spec.deadline, env = {} } = patch;
  const changes = { ...applySettings(spec, patch), name: name ?? undefined, deadline };
  await changeSettings(sandbox, changes, { context: patchedContext(context, env) });
}

/** The rules are enforced before they are recorded, so what is shown always holds. */
export async function setEgress(sandbox: Sandbox, egress: SandboxSpec["egress"]): Promise<void> {
  const { services, settled, spec: old } = sandbox;
  const slot = slotOf(settled);
  await using undo = new Undo(services.log);
  if (slot) {
    // First, so that the next agent sets the recorded rules again if this one dies halfway.
    if (!sandbox.details.hadRules) await sandbox.commit(settled, { hadRules: true });
    await services.egress.apply(slot, { ...old, egress }, { fresh: false });
    undo.defer(async () => {
      if (!slotOf(settledOf(sandbox.state))) return;
      await services.egress.apply(slot, old, { fresh: false }).catch(() => suspend(sandbox, UNREACHABLE));
    });
  }
  await changeSettings(sandbox, { egress });
  undo.keep();
}

export async function setPublic(sandbox: Sandbox, port: number, open: boolean): Promise<void> {
  const { ingress, publicPorts: old } = sandbox.spec;
  if (!open && ingress?.public)
    throw new ServiceError(
      "invalid_request",
      "All this sandbox's ports are public. Create one with allowPublicTraffic false.",
    );
  const publicPorts = [...old.filter((each) => each !== port), ...(open ? [port] : [])].sort((a, b) => a - b);
  if (publicPorts.length > LIMITS.maxPublicPorts)
    throw new ServiceError(
      "invalid_request",
      `A sandbox may have ${LIMITS.maxPublicPorts} public ports. Make one private.`,
    );
  await changeSettings(sandbox, { publicPorts });
}
