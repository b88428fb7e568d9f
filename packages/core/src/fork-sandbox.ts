import type { ForkRequest, SandboxSettings } from "@kilnbox/api-schema/settings";
import type { Entry } from "@kilnbox/directory";
import { ServiceError } from "@kilnbox/errors";
import { Undo } from "@kilnbox/errors/undo";
import { compatibilityOf, newId, runtimeOf, type SandboxSpec, writesToVolumes } from "@kilnbox/model";
import type { callOptions } from "@kilnbox/transport";
import type { Tenant } from "./caller.ts";
import { type LaunchServices, launch, type Placed } from "./launch.ts";
import { answered, findReachable, nodeOf } from "./locate.ts";
import { requireSecrets } from "./secrets.ts";
import type { Services } from "./services.ts";
import { type Extras, envWithId, specFor } from "./specs.ts";
import { attachVolumes, type VolumeServices } from "./volumes.ts";

export type ForkServices = LaunchServices & VolumeServices & Pick<Services, "secrets">;

/** Children on the parent's node start at once and share its pages, so it may be half a node fuller than another. */
const AFFINITY = 0.5;
const SNAPSHOT_LEFT = "a fork's snapshot is left for its node to remove";

type Options = ReturnType<typeof callOptions>;

/** A repeat doesn't stop the parent again, so its `stoppedMs` is 0. */
export async function forkSandbox(
  services: ForkServices,
  caller: Tenant,
  id: string,
  request: ForkRequest,
  extras: Extras = {},
): Promise<{ entries: Entry[]; stoppedMs: number }> {
  const parent = await findReachable(services, caller, id);
  if (writesToVolumes(parent.spec))
    throw new ServiceError(
      "volume_busy",
      "A volume has one writer, so a sandbox that writes to one can't be forked. Mount it with readOnly, or clone the volume.",
    );
  const children = request.children ?? Array.from({ length: request.count ?? 1 }, (): SandboxSettings => ({ env: {} }));
  const specOf = (child: SandboxSettings): SandboxSpec => ({
    ...specFor(caller.org.id, { ...child, ...extras }, parent.spec),
    parentId: id,
  });
  await requireSecrets(services, caller.org.id, children);
  const envOf = (spec: SandboxSpec, index: number): Record<string, string> =>
    envWithId(children[index]?.env ?? {}, spec, extras);
  const parentNode = nodeOf(services, parent);
  let stoppedMs = 0;

  function startOnParentNode(placed: Placed[], options: Options): Promise<unknown>[] {
    const asked = placed.map(({ spec }, index) => ({ spec, env: envOf(spec, index) }));
    const forked = parentNode.forkSandbox({ sandbox: parent.spec, children: asked }, options);
    return placed.map(async (_, index) => {
      stoppedMs = Math.round((await forked).stoppedMs);
      return (await forked).statuses[index];
    });
  }

  /** The snapshot is for these children alone, and is removed once they have started. */
  function startFromSnapshot(placed: Placed[], options: Options): Promise<unknown>[] {
    const snapshot = { id: newId("t"), orgId: caller.org.id };
    const saved = parentNode
      .createSnapshot({ sandbox: parent.spec, snapshotId: snapshot.id, forFork: true }, options)
      .then(async (answer) => {
        stoppedMs = Math.round(answer.stoppedMs);
        return answered(await services.catalogue.read(snapshot.id));
      });
    const starts = placed.map(
      async ({ spec, node }, index) =>
        (await node.createSandbox({ spec, env: envOf(spec, index), saved: await saved }, options)).status,
    );
    const [cleanup, fields] = [new Undo(services.log), { snapshotId: snapshot.id }];
    cleanup.defer(() => parentNode.deleteSnapshot({ snapshot }, options), SNAPSHOT_LEFT, fields);
    cleanup.defer(() => services.catalogue.tombstone(snapshot.id, { stillOn: parent.node.id }), SNAPSHOT_LEFT, fields);
    void Promise.allSettled(starts).then(() => cleanup[Symbol.asyncDispose]());
    return starts;
  }

  const report = await services.directory.nodes.get(parent.node.id);
  const machine = report && compatibilityOf(report, runtimeOf(parent.spec));
  const { entries } = await launch(services, caller, {
    request: { id, ...request },
    source: { id, nodeId: parent.node.id, pinned: parent.spec.ephemeral === true, affinity: AFFINITY, machine },
    specs: () => [specOf(answered(children[0])), ...children.slice(1).map(specOf)],
    start(placed, options) {
      const start = placed.every(({ nodeId }) => nodeId === parent.node.id) ? startOnParentNode : startFromSnapshot;
      const starts = Promise.all(placed.map(({ spec, nodeId }) => attachVolumes(services, caller, spec, nodeId))).then(
        () => start(placed, options),
      );
      return placed.map(async (_, index) => (await starts)[index]);
    },
  });
  return { entries, stoppedMs };
}
