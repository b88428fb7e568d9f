import { Lifecycle, SandboxSpec, SavedFile, SavedState, type SettingsPatch } from "@kilnbox/model";
import type { UpdateSandboxRequest, VolumeContent } from "@kilnbox/proto";
import type { NodeHandlers } from "@kilnbox/transport";
import { endedError } from "../sandboxes/errors.ts";
import { pause } from "../sandboxes/pause.ts";
import { resize } from "../sandboxes/resize.ts";
import type { SandboxMetrics } from "../sandboxes/resource-use.ts";
import { resume } from "../sandboxes/resume.ts";
import { revert } from "../sandboxes/revert.ts";
import type { Sandboxes } from "../sandboxes/sandboxes.ts";
import { update } from "../sandboxes/settings.ts";
import { required } from "./session.ts";

const MAX_SHOWN_HOLDS = 100;

type Names =
  | `${"create" | "delete" | "get" | "measure" | "update" | "patch" | "resize" | "recover" | "pause" | "resume" | "revert" | "fork"}Sandbox`
  | "listSandboxes";

const nulls = (names: string[]): Record<string, null> => Object.fromEntries(names.map((name) => [name, null]));

const contentsOf = (volumes: VolumeContent[]): SavedFile[][] =>
  volumes.map(({ files }) => SavedFile.array().parse(files));

function patchFrom({
  metadata,
  removedMetadata,
  lifecycle,
  removedTimers,
  deadline,
}: UpdateSandboxRequest): SettingsPatch {
  return {
    deadline,
    metadata: { ...metadata, ...nulls(removedMetadata) },
    lifecycle: { ...Lifecycle.partial().parse(lifecycle ?? {}), ...nulls(removedTimers) },
  };
}

export function lifecycleHandlers(sandboxes: Sandboxes, metrics: SandboxMetrics): Pick<NodeHandlers, Names> {
  return {
    async createSandbox({ spec, env, diskOnly, saved, volumes }, { trace }) {
      const request = {
        spec: SandboxSpec.parse(spec),
        env,
        memory: !diskOnly,
        saved: saved && SavedState.parse(saved),
        volumes: contentsOf(volumes),
      };
      return { status: await sandboxes.create(request, trace) };
    },
    async deleteSandbox({ sandbox }, { trace }) {
      return { absent: !(await sandboxes.delete(required(sandbox), trace)) };
    },
    async *listSandboxes() {
      yield* sandboxes.list();
    },
    async getSandbox({ sandbox }) {
      const box = await sandboxes.get(required(sandbox));
      if (box.state.phase === "ended") throw endedError(box.spec.id, box.state);
      if (box.status.state !== "running") return { report: box.report };
      const holds = box.activity.holds().slice(0, MAX_SHOWN_HOLDS);
      const timeoutMs = holds.length === 0 ? box.spec.lifecycle.idleTimeoutMs : undefined;
      return {
        report: box.report,
        holds,
        idleAtMs: timeoutMs && Math.round(Date.now() - box.activity.idleForMs + timeoutMs),
      };
    },
    async measureSandbox({ sandbox, withHistory }, { signal }) {
      const box = await sandboxes.get(required(sandbox));
      return { ...(await metrics.now(box, signal)), history: withHistory ? metrics.history(box) : [] };
    },
    async updateSandbox(request, { trace }) {
      return {
        report: await sandboxes.change(required(request.sandbox), trace, (box) => update(box, patchFrom(request))),
      };
    },
    async patchSandbox({ update: request, name, env, removedEnv }, { trace }) {
      const patch = {
        ...patchFrom(required(request)),
        name: name === "" ? null : name,
        env: { ...env, ...nulls(removedEnv) },
      };
      return { report: await sandboxes.change(required(request?.sandbox), trace, (box) => update(box, patch)) };
    },
    async resizeSandbox({ sandbox, ...request }, { trace }) {
      return { report: await sandboxes.change(required(sandbox), trace, (box) => resize(box, request)) };
    },
    async recoverSandbox({ spec, snapshotId, saved, volumes }, { trace }) {
      const request = {
        spec: SandboxSpec.parse(spec),
        snapshotId,
        saved: saved && SavedState.parse(saved),
        volumes: contentsOf(volumes),
      };
      return { status: await sandboxes.recover(request, trace) };
    },
    async pauseSandbox({ sandbox, ...request }, { trace }) {
      return { report: await sandboxes.change(required(sandbox), trace, (box) => pause(box, request)) };
    },
    async resumeSandbox({ sandbox, memory }, { trace }) {
      const report = await sandboxes.change(required(sandbox), trace, async (box) => {
        await resume(box, { memory });
        box.activity.touch();
      });
      return { report };
    },
    async revertSandbox({ sandbox, saved, ...rest }, { trace }) {
      const request = { ...rest, saved: saved && SavedState.parse(saved) };
      return { report: await sandboxes.change(required(sandbox), trace, (box) => revert(box, request)) };
    },
    forkSandbox({ sandbox, children }, { trace }) {
      return sandboxes.fork(
        required(sandbox),
        children.map(({ spec, env }) => ({ spec: SandboxSpec.parse(spec), env })),
        trace,
      );
    },
  };
}
