import type { Entry } from "@kilnbox/directory";
import type { SandboxSpec } from "@kilnbox/model";
import type { ForkRequest, SandboxSettings } from "../schemas/settings.ts";
import type { Services, Tenant } from "../services.ts";
import { launch } from "./launch.ts";
import { answered, findLive } from "./locate.ts";
import { requireSecrets } from "./secrets.ts";
import { specFor } from "./specs.ts";

/** A repeat doesn't stop the parent again, so its `stoppedMs` is 0. */
export async function forkSandbox(
  services: Services,
  caller: Tenant,
  id: string,
  request: ForkRequest,
): Promise<{ entries: Entry[]; stoppedMs: number }> {
  const parent = await findLive(services, caller, id);
  const children = request.children ?? Array.from({ length: request.count ?? 1 }, (): SandboxSettings => ({ env: {} }));
  const specOf = (child: SandboxSettings): SandboxSpec => ({
    ...specFor(caller.org.id, child, parent.spec),
    parentId: id,
  });
  await requireSecrets(services, caller.org.id, children);
  let stoppedMs = 0;
  const { entries } = await launch(services, caller, {
    request: { id, ...request },
    demands: {},
    onlyNode: parent.node.id,
    specs: () => [specOf(answered(children[0])), ...children.slice(1).map(specOf)],
    async start(node, specs, options) {
      const asked = specs.map((spec, index) => ({ spec, env: children[index]?.env }));
      const answer = await node.forkSandbox({ sandbox: parent.spec, children: asked }, options);
      stoppedMs = Math.round(answer.stoppedMs);
      return answer.statuses;
    },
  });
  return { entries, stoppedMs };
}
