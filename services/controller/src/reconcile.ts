import { type Fleet, importOnNode } from "@kilnbox/fleet";
import { fingerprint, hasEnded, isLive, SandboxSpec, SandboxStatus, Snapshot } from "@kilnbox/model";
import { continueTrace } from "@kilnbox/telemetry";
import { callOptions, type NodeClient } from "@kilnbox/transport";
import type { Clock } from "./clock.ts";
import { endOnNode } from "./sandbox-end.ts";

const TIMEOUT_MS = 60_000;
/** If the node hasn't been called this long after a reservation, and no gateway says that it is still at work, that gateway has died. */
const ABANDONED_AFTER_MS = 30_000;

interface Reconciliation extends Fleet {
  nodeId: string;
  node: NodeClient;
  clock: Clock;
  options: ReturnType<typeof callOptions>;
  fences: Map<string, number>;
  /** What the node has turned out to have, by id. */
  found: Set<string>;
  /** What the catalogue had as awake. If the node says that one is stored, a wake was cut short, and it can't move until it is offered again. */
  awake: Set<string>;
}

/**
 * Makes the directory and the catalogue agree with what one node has, whatever events or Redis writes were lost. Each is read
 * before the node is asked. Then what they have and the node lacks is truly gone, and not merely new.
 */
export async function reconcile(fleet: Fleet, nodeId: string, node: NodeClient, clock: Clock): Promise<void> {
  const { catalogue, log } = fleet;
  const trace = continueTrace();
  const [fences, catalogued] = [await catalogue.fencesOn(nodeId), await catalogue.onNode(nodeId)];
  const run = {
    ...fleet,
    nodeId,
    node,
    clock,
    options: callOptions(trace, AbortSignal.timeout(TIMEOUT_MS)),
    fences,
    found: new Set<string>(),
    awake: new Set(catalogued.filter(({ state }) => state === "awake").map(({ id }) => id)),
  };
  await reconcileSandboxes(run);
  await reconcileSnapshots(run);
  for (const { id, imported, epoch } of catalogued) {
    if (run.found.has(id)) continue;
    if (imported) await catalogue.tombstone(id, { ifEpoch: epoch });
    // Whoever handed it over may have died. Not awaited, since a fetch may be long; the node joins repeats.
    else
      importOnNode(fleet, id, trace).catch((err: unknown) =>
        log.warn({ err, id, nodeId }, "a saved state could not be delivered"),
      );
  }
  for (const [id, belowEpoch] of fences) await catalogue.liftFence(nodeId, id, belowEpoch);
}

/** Has the node remove its copy, if a fence has made that copy stale, and says whether it was. */
async function evictIfFenced(
  { node, options, fences, found, log, nodeId }: Reconciliation,
  id: string,
  epoch: number,
): Promise<boolean> {
  const belowEpoch = fences.get(id) ?? 0;
  if (epoch >= belowEpoch) {
    found.add(id);
    return false;
  }
  log.info({ id, nodeId }, "removing a stale copy");
  await node.evict({ id, belowEpoch }, options);
  return true;
}

/** It is on its way to a node, so it isn't lost just because this node lacks it. */
async function isMoving({ catalogue }: Reconciliation, id: string, epoch: number): Promise<boolean> {
  const head = await catalogue.head(id);
  return head !== undefined && head.state !== "gone" && (head.epoch > epoch || !head.imported);
}

/** An update that changes nothing makes a node offer again. It isn't awaited, since it waits for the sandbox's lock. */
function offerAgain({ log, nodeId }: Reconciliation, id: string, update: Promise<unknown>): void {
  update.catch((err: unknown) =>
    log.warn({ err, id, nodeId }, "a node could not be asked to offer a saved state again"),
  );
}

/** A kept disk also says how its sandbox failed, in case the event or the directory's record has been lost. */
async function recordFailure(run: Reconciliation, { source: spec, ended: status }: Snapshot): Promise<void> {
  if (!status) return;
  const known = await run.directory.sandboxes.peek(spec.id);
  if (known && hasEnded(known.status) && known.status.failure) return;
  const { acceleration } = status;
  await endOnNode(run, run.nodeId, { spec, status }, { addIfLost: { spec: JSON.stringify(spec), acceleration } });
}

/** A fork's gateway removes its snapshot once the children have started. If that gateway died or was cut off, it is done here. */
async function removeIfForkIsOver(run: Reconciliation, { id, source, createdAtMs }: Snapshot): Promise<void> {
  const { directory, catalogue, nodeId, log } = run;
  if (run.clock.wallMs() - createdAtMs < ABANDONED_AFTER_MS || !(await directory.isBuilt())) return;
  for await (const { entry } of directory.sandboxes.scan(source.orgId, "live"))
    if (entry.spec.parentId === source.id && entry.status.state === "starting") return;
  log.info({ id, nodeId }, "removing a fork's snapshot that was left behind");
  // The fence that this leaves has the next pass evict it.
  await catalogue.tombstone(id, { stillOn: nodeId });
}

async function reconcileSnapshots(run: Reconciliation): Promise<void> {
  const { directory, nodeId, node, options } = run;
  const { snapshots } = directory;
  const recorded = new Map((await snapshots.onNode(nodeId)).map((entry) => [entry.id, entry]));
  for await (const listed of node.listSnapshots({}, options)) {
    const snapshot = listed.snapshot && Snapshot.parse(listed.snapshot);
    if (await evictIfFenced(run, listed.id, snapshot?.epoch ?? Number.POSITIVE_INFINITY)) continue;
    const isRecorded = fingerprint(snapshot ?? null) === fingerprint(recorded.get(listed.id)?.snapshot ?? null);
    if (snapshot?.kind === "fork") await removeIfForkIsOver(run, snapshot);
    else if (snapshot && (isRecorded || (await snapshots.confirm(nodeId, snapshot))))
      await recordFailure(run, snapshot);
    if (snapshot?.stored && run.awake.has(snapshot.id)) {
      const ref = { id: snapshot.id, orgId: snapshot.source.orgId };
      offerAgain(
        run,
        ref.id,
        node.updateSnapshot({ snapshot: ref, poolSize: snapshot.poolSize, offerOnly: true }, options),
      );
    }
    recorded.delete(listed.id);
  }
  for (const { id, snapshot, sinceMs } of recorded.values()) {
    if (snapshot && !(await isMoving(run, id, snapshot.epoch))) await snapshots.drop(id, nodeId);
    if (!snapshot && run.clock.wallMs() - sinceMs > ABANDONED_AFTER_MS) await snapshots.cancel(id);
  }
}

async function reconcileSandboxes(run: Reconciliation): Promise<void> {
  const { directory, nodeId, node, options, log } = run;
  const { sandboxes } = directory;
  const recorded = new Map((await sandboxes.onNode(nodeId)).map((entry) => [entry.spec.id, entry]));
  const orphans = new Set(await sandboxes.orphansOn(nodeId));

  for await (const listed of node.listSandboxes({}, options)) {
    const [spec, status] = [SandboxSpec.parse(listed.spec), SandboxStatus.parse(listed.status)];
    if (await evictIfFenced(run, spec.id, isLive(status) ? status.epoch : 0)) continue;
    if (isLive(status) && status.stored && run.awake.has(spec.id))
      offerAgain(run, spec.id, node.updateSandbox({ sandbox: spec }, options));
    const known = recorded.get(spec.id);
    recorded.delete(spec.id);
    orphans.delete(spec.id);
    const knownRevision = known && isLive(known.status) ? known.status.revision : undefined;
    if (!isLive(status) || status.revision === knownRevision) continue;
    if (await sandboxes.confirm(nodeId, { spec, status }, { replaces: knownRevision })) continue;
    if (await isMoving(run, spec.id, status.epoch)) continue;
    log.warn({ sandboxId: spec.id, nodeId }, "removing a sandbox that has already ended");
    // It may have been recovered on this very node since it was listed.
    if (((await sandboxes.peek(spec.id))?.spec.recoveries ?? 0) > (spec.recoveries ?? 0))
      await node.evict({ id: spec.id, belowEpoch: status.epoch + 1 }, options);
    else await node.deleteSandbox({ sandbox: spec }, options);
  }

  for (const { spec, status } of recorded.values()) {
    if (status.state === "starting" && run.clock.wallMs() - spec.createdAtMs < ABANDONED_AFTER_MS) continue;
    if (status.state === "starting" && (await sandboxes.isLaunching(spec))) continue;
    if (isLive(status) && (await isMoving(run, spec.id, status.epoch))) continue;
    const lost = { state: "failed", reason: "Its node no longer has it." } as const;
    const asRead = { ifNode: nodeId, ifState: status.state, ifRecoveries: spec.recoveries ?? 0 };
    if (await sandboxes.end(spec, lost, { ...asRead, presumed: true }))
      log.warn({ sandboxId: spec.id, nodeId }, "sandbox lost");
  }
  await sandboxes.forgetOrphans(nodeId, [...orphans]);
}
